#include "symbols/coverage.h"

#include <string.h>

#include "base/text.h"

bool coverage_is_named(const struct stacks *stacks, frame_id id) {
    size_t count;
    return stacks_locations(stacks, id, &count)->name || stacks->frames.items[id].given.name;
}

struct module_coverage *coverage_of(struct coverage *coverage, module_id id) {
    vector_extend(&coverage->modules, (size_t)id + 1);
    return &coverage->modules.items[id];
}

void coverage_add_frame(struct coverage *coverage, const struct stacks *stacks, frame_id id) {
    struct module_coverage *module = coverage_of(coverage, stacks->frames.items[id].module);
    module->frame_count++;
    if (!coverage_is_named(stacks, id))
        vector_push(&module->unnamed, id);
}

static void drop_named(vector_u32 *frames, const struct stacks *stacks) {
    size_t kept = 0;
    vector_each (id, frames)
        if (!coverage_is_named(stacks, *id))
            frames->items[kept++] = *id;
    frames->count = kept;
}

/* Frames that a better file could name. A few addresses lie between the functions of any file. */
static size_t count_missing(const struct module_coverage *known) {
    return known->has_file && !known->is_stripped ? 0 : known->unnamed.count;
}

static string_id explain(const struct module_coverage *known, struct profile *profile,
                         const struct module *module) {
    if (known->has_file) {
        char *text = memory_format("%s is stripped. Give --symbols the unstripped build, or "
                                   "install its debug package",
                                   profile_text(profile, known->file));
        string_id note = profile_intern(profile, text);
        free(text);
        return note;
    }
    /* For the kernel, what the reader says of kallsyms is more use than a missing vmlinux. */
    if (known->is_sought && module->addresses != ADDRESSES_KERNEL)
        return known->reason;
    if (module->symbol_note)
        return module->symbol_note;
    if (known->is_sought && module->build_id)
        return known->reason;
    if (strcmp(profile_text(profile, module->name), "[JIT]") == 0)
        return profile_intern(profile, "no /tmp/perf-PID.map named this code. Start the runtime "
                                       "with its option that writes one");
    return profile_intern(profile, module->addresses == ADDRESSES_KERNEL
                                       ? "the kernel hid its symbols. Record as root, or with the "
                                         "sysctl kernel.kptr_restrict=0"
                                       : "the profile has no names for it, and no file can supply "
                                         "them");
}

static void publish_module(const struct module_coverage *known, struct profile *profile,
                           struct module *module) {
    size_t missing = count_missing(known);
    if (missing)
        module->symbol_note = explain(known, profile, module);
    else
        module->symbol_note = known->has_file ? known->reason : 0;
    if (known->has_file)
        module->symbol_file = known->file;
    if (missing * 2 >= known->frame_count)
        module->symbols = SYMBOLS_MISSING;
    else
        module->symbols = known->has_file ? SYMBOLS_FOUND : SYMBOLS_EMBEDDED;
}

/* One finding tells of the module that lacks most, since a phone's profile can lack hundreds. */
static void restate_finding(const struct coverage *coverage, struct profile *profile) {
    size_t total = 0, module_count = 0, worst = 0, most = 0;
    for (size_t id = 1; id < coverage->modules.count; id++) {
        size_t missing = count_missing(&coverage->modules.items[id]);
        total += missing;
        module_count += missing > 0;
        if (missing > most)
            most = missing, worst = id;
    }
    health_remove(&profile->health, "missing-symbols");
    const struct module *module = &profile->stacks.modules.items[worst];
    const char *name = profile_text(profile, module->name);
    const char *note = profile_text(profile, module->symbol_note);
    const char *stop = text_ends_with(note, ".") ? "" : ".";
    if (module_count == 1)
        health_add(&profile->health, "missing-symbols", SEVERITY_WARNING, (int64_t)total,
                   "Addresses in %s have no name: %s%s", name, note, stop);
    else
        health_add(&profile->health, "missing-symbols", SEVERITY_WARNING, (int64_t)total,
                   "Addresses in %zu modules have no name, most of all in %s: %s%s", module_count,
                   name, note, stop);
}

void coverage_publish(struct coverage *coverage, struct profile *profile) {
    struct stacks *stacks = &profile->stacks;
    for (size_t id = 1; id < coverage->modules.count; id++) {
        struct module_coverage *known = &coverage->modules.items[id];
        if (coverage->names_version != stacks->names_version)
            drop_named(&known->unnamed, stacks);
        if (known->frame_count)
            publish_module(known, profile, &stacks->modules.items[id]);
    }
    coverage->names_version = stacks->names_version;
    restate_finding(coverage, profile);
}

void coverage_free(struct coverage *coverage) {
    vector_each (module, &coverage->modules)
        vector_free(&module->unnamed);
    vector_free(&coverage->modules);
}
