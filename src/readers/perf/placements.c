/* An AVL tree, so recursion is only as deep as the logarithm of its size. Each function takes over
 * the trees that it is given. */
#include "readers/perf/placements.h"

enum side {
    BELOW,
    ABOVE,
};

struct placements {
    struct placement placement;
    struct placements *children[2]; /* by side */
    uint32_t users;
    int height;
};

struct placements *placements_share(struct placements *set) {
    if (set)
        set->users++;
    return set;
}

void placements_release(struct placements *set) {
    if (!set || --set->users)
        return;
    placements_release(set->children[BELOW]);
    placements_release(set->children[ABOVE]);
    free(set);
}

static struct placements *create_node(const struct placement *placement) {
    struct placements node = {*placement, .users = 1, .height = 1};
    return memory_copy(&node, sizeof node);
}

/* Returns a root that may be changed. Its children may still be shared. */
static struct placements *make_private(struct placements *node) {
    if (node->users == 1)
        return node;
    node->users--;
    struct placements *copy = memory_copy(node, sizeof *node);
    copy->users = 1;
    placements_share(copy->children[BELOW]);
    placements_share(copy->children[ABOVE]);
    return copy;
}

static int height_of(const struct placements *node) {
    return node ? node->height : 0;
}

/* How much taller the node is on this side than on the other. */
static int lean(const struct placements *node, enum side side) {
    return height_of(node->children[side]) - height_of(node->children[!side]);
}

static struct placements *measure(struct placements *node) {
    node->height = 1 + MAX(height_of(node->children[BELOW]), height_of(node->children[ABOVE]));
    return node;
}

static struct placements *lift_child(struct placements *node, enum side side) {
    node = make_private(node);
    struct placements *child = make_private(node->children[side]);
    node->children[side] = child->children[!side];
    child->children[!side] = measure(node);
    return measure(child);
}

/* Balances a private node whose children are balanced, however much their heights differ. */
static struct placements *balance(struct placements *node) {
    enum side tall = lean(node, ABOVE) > 0 ? ABOVE : BELOW;
    if (lean(node, tall) <= 1)
        return measure(node);
    struct placements *top = lift_child(node, tall);
    top->children[!tall] = balance(node);
    if (lean(top, !tall) <= 1)
        return measure(top);
    if (lean(top->children[!tall], tall) > 0)
        top->children[!tall] = lift_child(top->children[!tall], tall);
    return lift_child(top, !tall);
}

/* The part on one side of an address. Its start is not below its end when there is none. */
static struct placement part_of(struct placement whole, enum side side, uint64_t address) {
    if (side == BELOW) {
        whole.end = MIN(whole.end, address);
    } else if (address > whole.start) {
        whole.file_offset += address - whole.start;
        whole.start = address;
    }
    return whole;
}

/* Leaves what is on one side of an address. */
static struct placements *keep(struct placements *node, enum side side, uint64_t address) {
    if (!node)
        return NULL;
    node = make_private(node);
    struct placement part = part_of(node->placement, side, address);
    if (part.start >= part.end) {
        struct placements *rest = node->children[side];
        placements_release(node->children[!side]);
        free(node);
        return keep(rest, side, address);
    }
    node->placement = part;
    node->children[!side] = keep(node->children[!side], side, address);
    return balance(node);
}

static void replace_root(struct placements *node, const struct placement *added) {
    for (enum side side = BELOW; side <= ABOVE; side++) {
        uint64_t edge = side == BELOW ? added->start : added->end;
        struct placement rest = part_of(node->placement, side, edge);
        node->children[side] = rest.start < rest.end ? placements_add(node->children[side], &rest)
                                                     : keep(node->children[side], side, edge);
    }
    node->placement = *added;
}

struct placements *placements_add(struct placements *set, const struct placement *added) {
    if (!set)
        return create_node(added);
    set = make_private(set);
    if (added->end <= set->placement.start)
        set->children[BELOW] = placements_add(set->children[BELOW], added);
    else if (added->start >= set->placement.end)
        set->children[ABOVE] = placements_add(set->children[ABOVE], added);
    else
        replace_root(set, added);
    return balance(set);
}

const struct placement *placements_find(const struct placements *set, uint64_t first,
                                        uint64_t last) {
    while (set && (last < set->placement.start || first >= set->placement.end))
        set = set->children[last < set->placement.start ? BELOW : ABOVE];
    return set ? &set->placement : NULL;
}
