#include "readers/perf/kernel.h"

#include <stdio.h>
#include <string.h>

#include "base/thread.h"
#include "symbols/span.h"

static void *read_symbols(void *argument) {
    struct kernel_names *kernel = argument;
    kernel->is_read = symbol_table_read_kallsyms(&kernel->symbols, &kernel->error);
    return NULL;
}

void kernel_start_reading(struct kernel_names *kernel) {
    if (kernel->is_started)
        return;
    kernel->is_started = true;
    kernel->is_reading = thread_start(&kernel->reader, read_symbols, kernel, NULL);
    if (!kernel->is_reading)
        read_symbols(kernel);
}

static bool finish_reading(struct kernel_names *kernel, bool may_wait) {
    if (kernel->is_reading)
        kernel->is_reading =
            (may_wait ? pthread_join : pthread_tryjoin_np)(kernel->reader, NULL) != 0;
    return !kernel->is_reading;
}

static void note_outcome(const struct kernel_names *kernel, struct profile *profile, module_id id) {
    struct module *module = &profile->stacks.modules.items[id];
    module->symbols = kernel->is_read ? SYMBOLS_EMBEDDED : SYMBOLS_MISSING;
    module->symbol_note = profile_intern(
        profile, kernel->is_read ? "the kernel lists no symbol for them" : kernel->error.message);
}

const char *kernel_name_now(struct kernel_names *kernel, struct profile *profile, module_id module,
                            uint64_t address) {
    kernel_start_reading(kernel);
    finish_reading(kernel, true);
    note_outcome(kernel, profile, module);
    const struct symbol *symbol = symbol_table_find(&kernel->symbols, address);
    return symbol ? symbol->name : NULL;
}

void kernel_name_later(struct kernel_names *kernel, struct profile *profile,
                       const struct provenance *provenance, frame_id frame) {
    if (!kernel->unnamed_frames.count && !kernel->is_started &&
        host_compare_kernel(provenance, profile_text(profile, kernel->build_id)) != LIKENESS_OTHER)
        kernel_start_reading(kernel);
    vector_push(&kernel->unnamed_frames, frame);
    struct module *module =
        &profile->stacks.modules.items[profile->stacks.frames.items[frame].module];
    if (!module->symbol_note && module->symbols == SYMBOLS_NOT_SOUGHT)
        module->symbol_note =
            profile_intern(profile, "the recorded kernel is not known to be the one that runs "
                                    "here. Give --symbols its vmlinux");
}

/* The table drops aliases such as _text, so the list's first lines are read again. */
static uint64_t find_landmark(const char *wanted) {
    const int lines_searched = 4096;
    FILE *list = *wanted ? fopen("/proc/kallsyms", "re") : NULL;
    if (!list)
        return 0;
    uint64_t found = 0, address;
    char text[1024];
    for (int i = 0; !found && i < lines_searched && fgets(text, sizeof text, list); i++) {
        struct span rest = {text, strlen(text)}, line = span_take_line(&rest);
        if (!span_take_hex(&line, &address))
            continue;
        span_take_word(&line);
        struct span name = span_take_word(&line);
        if (name.size == strlen(wanted) && memcmp(name.text, wanted, name.size) == 0)
            found = address;
    }
    fclose(list);
    return found;
}

/* The same build can have been loaded elsewhere since. Its own code then moved as one piece, but
 * its modules did not. */
static bool match_kernel(struct kernel_names *kernel, const struct profile *profile,
                         const struct provenance *provenance) {
    if (kernel->is_same_boot || kernel->is_same_build)
        return true;
    uint64_t landmark = find_landmark(profile_text(profile, kernel->landmark));
    bool can_compare = landmark && kernel->landmark_address;
    kernel->shift = can_compare ? landmark - kernel->landmark_address : 0;
    kernel->is_same_boot = !kernel->shift && host_booted_before(provenance);
    kernel->is_same_build = kernel->build_id && can_compare;
    return kernel->is_same_boot || kernel->is_same_build;
}

void kernel_name_frames(struct kernel_names *kernel, struct profile *profile,
                        const struct provenance *provenance, bool may_wait) {
    if (!kernel->is_started || !kernel->unnamed_frames.count || !finish_reading(kernel, may_wait))
        return;
    if (kernel->is_read && !match_kernel(kernel, profile, provenance))
        return;
    vector_each (id, &kernel->unnamed_frames) {
        const struct frame *frame = &profile->stacks.frames.items[*id];
        if (!kernel->is_same_boot && frame->address - kernel->start >= kernel->size)
            continue;
        note_outcome(kernel, profile, frame->module);
        const struct symbol *symbol =
            symbol_table_find(&kernel->symbols, frame->address + kernel->shift);
        if (symbol && !frame->location_count)
            stacks_name_frame(&profile->stacks, *id,
                              &(struct location){profile_intern(profile, symbol->name)}, 1);
    }
    kernel->unnamed_frames.count = 0;
}

void kernel_free(struct kernel_names *kernel) {
    finish_reading(kernel, true);
    symbol_table_free(&kernel->symbols);
    vector_free(&kernel->unnamed_frames);
}
