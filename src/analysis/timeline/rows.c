/* Which rows the timeline has, and in what order. */

#include "analysis/timeline/painter.h"
#include "base/text.h"

/* Beyond these, the quieter groups and threads start folded. */
enum {
    OPEN_GROUPS = 6,
    OPEN_THREADS = 4
};

/* The order within a group. */
enum section {
    SECTION_DUMPS,
    SECTION_SAMPLES,
    SECTION_FRAMES,
    SECTION_THREADS,
    SECTION_SHARED_SLICES,
    SECTION_COUNTERS,
};

/* A track, or something else that gives rows. */
struct entry {
    struct row_key key;
    process_id group;
    thread_id thread;
    enum section section;
    int64_t order, second_order;
};

struct group {
    bool is_profiled;
    uint64_t events;
};

struct lister {
    const struct painter *painter;
    const struct picture_question *question;
    VECTOR(struct entry) entries;
    struct group *groups; /* by process */
    row_list rows;
};

process_id picture_group_of(const struct profile *profile, const struct track *track) {
    if (track->thread)
        return profile->tasks.threads.items[track->thread].process;
    return track->process ? track->process : track->cpu >= 0 ? GROUP_CPUS : GROUP_SYSTEM;
}

/* Coarse, so that rows hold still while data arrives. */
static int order_of_size(uint64_t count) {
    return count ? 64 - __builtin_clzll(count) : 0;
}

static void add_track(struct lister *lister, track_id id) {
    static const enum row_kind kinds[] = {[TRACK_SLICES] = ROW_SLICES,
                                          [TRACK_COUNTER] = ROW_COUNTER,
                                          [TRACK_THREAD_STATE] = ROW_STATES,
                                          [TRACK_CPU] = ROW_CPU};
    const struct profile *profile = lister->painter->profile;
    const struct track *track = &profile->timeline.tracks.items[id];
    if (!track->lanes.count && !track->values.count && !track->states.count)
        return;
    struct entry entry = {
        {kinds[track->kind], id}, picture_group_of(profile, track), track->thread};
    if (entry.group == GROUP_CPUS) {
        entry.order = track->kind == TRACK_CPU || track->role == COUNTER_CPU_FREQUENCY
                          ? track->cpu
                          : INT32_MAX + (int64_t)track->cpu;
        entry.second_order = track->kind != TRACK_CPU;
    } else if (track->thread) {
        entry.section = SECTION_THREADS;
        entry.order = profile->tasks.threads.items[track->thread].tid;
        entry.second_order = track->kind == TRACK_THREAD_STATE ? 0 : 1 + track->kind;
    } else {
        bool shows_frames = text_ends_with(profile_text(profile, track->name), " Timeline");
        entry.section = track->kind == TRACK_COUNTER ? SECTION_COUNTERS
                        : shows_frames               ? SECTION_FRAMES
                                                     : SECTION_SHARED_SLICES;
        entry.order = track->name;
    }
    if (entry.group != GROUP_CPUS)
        vector_each (lane, &track->lanes)
            lister->groups[entry.group].events += lane->count;
    vector_push(&lister->entries, entry);
}

static void add_entries(struct lister *lister) {
    const struct profile *profile = lister->painter->profile;
    vector_each (dump, &profile->heap_dumps) {
        if (!lister->groups[dump->process].is_profiled)
            vector_push(&lister->entries,
                        (struct entry){{ROW_DUMPS, dump->process}, dump->process});
        lister->groups[dump->process].is_profiled = true;
    }
    const struct sample_index *samples = &lister->painter->index->samples;
    for (thread_id id = 0; id < samples->threads.count; id++) {
        size_t count = samples->threads.items[id].rows.count;
        const struct thread *thread = &profile->tasks.threads.items[id];
        if (!count)
            continue;
        vector_push(&lister->entries, (struct entry){{ROW_THREAD, id},
                                                     thread->process,
                                                     id,
                                                     SECTION_SAMPLES,
                                                     -order_of_size(count),
                                                     thread->tid});
        lister->groups[thread->process].is_profiled = true;
        lister->groups[thread->process].events += count;
    }
    if (profile->timeline.logs.count)
        vector_push(&lister->entries, (struct entry){{ROW_LOGS}, GROUP_SYSTEM});
    for (track_id id = 1; id < profile->timeline.tracks.count; id++)
        add_track(lister, id);
}

/* Profiled processes, the CPUs, processes with slices, the system, and then the rest. */
static int rank_of(const struct lister *lister, process_id id) {
    if (id == GROUP_CPUS)
        return 200;
    const struct group *group = &lister->groups[id];
    if (id == GROUP_SYSTEM && !group->is_profiled)
        return 1;
    return (group->is_profiled ? 300 : group->events ? 100 : 0) + order_of_size(group->events);
}

static int compare_entries(const void *first, const void *second, void *lister) {
    const struct entry *a = first, *b = second;
    int order = COMPARE(rank_of(lister, b->group), rank_of(lister, a->group));
    order = order ? order : COMPARE(a->group, b->group);
    order = order ? order : COMPARE(a->section, b->section);
    order = order ? order : COMPARE(a->order, b->order);
    order = order ? order
                  : COMPARE(a->thread * (a->section == SECTION_THREADS),
                            b->thread * (b->section == SECTION_THREADS));
    order = order ? order : COMPARE(a->second_order, b->second_order);
    return order ? order : COMPARE(a->key.id, b->key.id);
}

static bool is_folded(const struct lister *lister, struct row_key key, bool by_default) {
    for (uint32_t i = 0; i < lister->question->fold_count; i++)
        if (row_keys_equal(lister->question->folds[i].key, key))
            return lister->question->folds[i].is_folded;
    return by_default;
}

static bool add_group_row(struct lister *lister, process_id group, bool starts_folded) {
    const struct profile *profile = lister->painter->profile;
    struct row row = {
        {ROW_GROUP, group}, group == GROUP_CPUS ? "CPUs" : "System", -1, group, .can_fold = true};
    if (group != GROUP_CPUS && group != GROUP_SYSTEM) {
        row.name = profile_text(profile, tasks_process_name(&profile->tasks, group));
        row.name = *row.name ? row.name : "Process";
        row.number = profile->tasks.processes.items[group].pid;
    }
    row.is_folded = is_folded(lister, row.key, starts_folded);
    vector_push(&lister->rows, row);
    return !row.is_folded;
}

static void name_after_thread(const struct profile *profile, struct row *row) {
    row->name = profile_text(profile, tasks_thread_name(&profile->tasks, row->thread));
    row->name = *row->name ? row->name : "Thread";
    row->number = profile->tasks.threads.items[row->thread].tid;
}

/* A thread's first row bears its name, and its further tracks their own. */
static struct row head_row(const struct lister *lister, const struct entry *entry) {
    const struct profile *profile = lister->painter->profile;
    struct row row = {entry->key, "", -1, entry->group, entry->thread};
    if (entry->key.kind == ROW_THREAD) {
        name_after_thread(profile, &row);
        return row;
    }
    if (entry->key.kind == ROW_DUMPS || entry->key.kind == ROW_LOGS) {
        row.name = entry->key.kind == ROW_DUMPS ? "Heap dumps" : "Logs";
        return row;
    }
    const struct track *track = painter_track(lister->painter, entry->key);
    bool follows_its_thread = entry > lister->entries.items && entry[-1].thread == entry->thread &&
                              entry[-1].section == SECTION_THREADS;
    row.name = track->kind == TRACK_CPU ? "CPU" : profile_text(profile, track->name);
    row.number = entry->group == GROUP_CPUS ? track->cpu : -1;
    if (entry->thread &&
        (track->kind == TRACK_THREAD_STATE || (!follows_its_thread && !*row.name))) {
        name_after_thread(profile, &row);
    } else if (!*row.name) {
        row.name = track->kind == TRACK_SLICES ? "  slices" : "  counter";
    }
    return row;
}

/* `sampled_rank` counts a process's sampled threads from 1, and is 0 for any other entry. */
static void add_rows(struct lister *lister, const struct entry *entry, size_t sampled_rank) {
    struct row row = head_row(lister, entry);
    size_t head = lister->rows.count;
    size_t first = 0, depths = 0;
    if (entry->key.kind == ROW_THREAD) {
        depths = lister->painter->index->samples.threads.items[entry->thread].deepest;
    } else if (entry->key.kind == ROW_SLICES) {
        first = 1;
        depths = painter_track(lister->painter, entry->key)->lanes.count;
    }
    row.can_fold = depths > first;
    row.is_folded = row.can_fold && is_folded(lister, row.key, sampled_rank > OPEN_THREADS);
    vector_push(&lister->rows, row);
    for (size_t depth = first; depth < depths && !row.is_folded; depth++)
        vector_push(&lister->rows,
                    (struct row){{first ? ROW_SLICES : ROW_FRAMES, entry->key.id, (uint32_t)depth},
                                 "",
                                 -1,
                                 entry->group,
                                 entry->thread});
    /* The first thread's row heads the whole track, so its name moves a row down. */
    if (sampled_rank == 1) {
        lister->rows.items[head].name = "Stack samples";
        lister->rows.items[head].number = -1;
        if (head + 1 < lister->rows.count)
            name_after_thread(lister->painter->profile, &lister->rows.items[head + 1]);
    }
}

row_list rows_list(const struct painter *painter, const struct picture_question *question) {
    struct lister lister = {painter, question};
    lister.groups = memory_zeroed(painter->profile->tasks.processes.count, sizeof *lister.groups);
    add_entries(&lister);
    if (lister.entries.count)
        qsort_r(lister.entries.items, lister.entries.count, sizeof(struct entry), compare_entries,
                &lister);
    size_t groups = 0, sampled_threads = 0;
    bool is_open = false;
    vector_each (entry, &lister.entries) {
        if (!groups || entry->group != entry[-1].group) {
            bool is_process = entry->group != GROUP_CPUS && entry->group != GROUP_SYSTEM;
            is_open = add_group_row(&lister, entry->group, ++groups > OPEN_GROUPS && is_process);
            sampled_threads = 0;
        }
        if (is_open)
            add_rows(&lister, entry, entry->key.kind == ROW_THREAD ? ++sampled_threads : 0);
    }
    vector_free(&lister.entries);
    free(lister.groups);
    return lister.rows;
}
