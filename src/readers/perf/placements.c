#include "readers/perf/placements.h"

#include <search.h>

enum {
    MOST_PLACEMENTS = 8 << 20,
    MOST_COPIED_PLACEMENTS = 64 << 20, /* bounds the time that a file can take */
};

struct placements {
    void *tree;
    size_t users, count;
};

/* Those in a tree never overlap, so one that overlaps the key counts as equal to it. */
static int compare_placements(const void *left, const void *right) {
    const struct placement *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct placement *find_overlap(const struct placements *set, const struct placement *key) {
    struct placement **found = set ? tfind(key, &set->tree, compare_placements) : NULL;
    return found ? *found : NULL;
}

static void insert(struct placements *set, const struct placement *placement) {
    memory_check(
        tsearch(memory_copy(placement, sizeof *placement), &set->tree, compare_placements));
    set->count++;
}

static void copy_node(const void *node, VISIT visit, void *copy) {
    if (visit == postorder || visit == leaf)
        insert(copy, *(struct placement *const *)node);
}

struct placements *placements_share(struct placements *set) {
    if (set)
        set->users++;
    return set;
}

void placements_release(struct images *images, struct placements *set) {
    if (!set || --set->users)
        return;
    images->placement_count -= set->count;
    tdestroy(set->tree, free);
    free(set);
}

static struct placements *make_private(struct images *images, struct placements *set) {
    if (set && set->users == 1)
        return set;
    struct placements *copy = memory_zeroed(1, sizeof *copy);
    copy->users = 1;
    if (set)
        twalk_r(set->tree, copy_node, copy);
    images->placement_count += copy->count;
    images->copied_placement_count += images->is_live ? 0 : copy->count;
    placements_release(images, set);
    return copy;
}

static void cut_out(struct placements *set, struct placement *old, const struct placement *hole) {
    tdelete(old, &set->tree, compare_placements);
    set->count--;
    struct placement below = *old, above = *old;
    free(old);
    below.end = hole->start;
    above.file_offset += hole->end - above.start;
    above.start = hole->end;
    if (below.start < below.end)
        insert(set, &below);
    if (above.start < above.end)
        insert(set, &above);
}

struct placements *placements_add(struct images *images, struct placements *set,
                                  struct placement added, bool *has_replaced) {
    if (images->placement_count >= MOST_PLACEMENTS ||
        (set && set->users > 1 && images->copied_placement_count >= MOST_COPIED_PLACEMENTS)) {
        health_add(&images->profile->health, "size-limit-reached", SEVERITY_WARNING, 1,
                   "The processes had too many mappings to follow, so some code has no names. "
                   "Record fewer processes.");
        *has_replaced = true;
        placements_release(images, set);
        return NULL;
    }
    set = make_private(images, set);
    images->placement_count -= set->count;
    *has_replaced = false;
    for (struct placement *old; (old = find_overlap(set, &added)); *has_replaced = true)
        cut_out(set, old, &added);
    insert(set, &added);
    images->placement_count += set->count;
    return set;
}

const struct placement *placements_find(const struct placements *set, uint64_t address) {
    struct placement key = {.start = address, .end = address + 1};
    return address == UINT64_MAX ? NULL : find_overlap(set, &key);
}
