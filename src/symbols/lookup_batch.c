#include "symbols/lookup_batch.h"

#include <string.h>

#include "base/text.h"

static const char *keep(struct lookup_batch *batch, const char *text) {
    return arena_text(&batch->texts, text, strlen(text));
}

/* Android names the folder of an app's libraries after their instruction set. */
static uint16_t machine_of_path(const char *path) {
    static const struct {
        const char *part;
        uint16_t machine;
    } folders[] = {{"/lib/arm64", EM_AARCH64},
                   {"/lib/arm/", EM_ARM},
                   {"/lib/armeabi", EM_ARM},
                   {"/lib/x86_64/", EM_X86_64},
                   {"/lib/x86/", EM_386}};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (strstr(path, folders[i].part))
            return folders[i].machine;
    return EM_NONE;
}

uint32_t batch_add_module(struct lookup_batch *batch, const struct profile *profile, module_id id) {
    const struct module *module = &profile->stacks.modules.items[id];
    const char *path = profile_text(profile, module->path);
    struct binary_wanted wanted = {
        .path = keep(batch, path),
        .build_id = keep(batch, profile_text(profile, module->build_id)),
        .is_local = module->is_local,
        .machine = machine_of_path(path),
        .archive_offset = module->start_offset,
    };
    vector_push(&batch->modules, (struct batch_module){id, *module, wanted});
    return (uint32_t)batch->modules.count - 1;
}

/* Android 10's unwinder took too small a load bias for a library that lld linked. Its traces have
 * no exact_offset, so there the file alone says where its code lies. */
static uint64_t perfetto_correction(const struct batch_module *entry) {
    const struct module *module = &entry->module;
    uint64_t alignment = MAX(entry->facts.code_alignment, 1), address = entry->facts.code_start;
    uint64_t offset = module->exact_offset - module->start_offset;
    uint64_t bias = module->exact_offset
                        ? (address - address % alignment) - (offset - offset % alignment)
                        : 0 - binary_mapping_bias(entry->binary, 0, 0);
    return (int64_t)bias > 0 && bias > module->load_bias ? bias - module->load_bias : 0;
}

/* The kernel runs at a random distance from where it was linked. */
static bool find_kernel_correction(struct batch_module *entry) {
    if (!entry->module.load_bias)
        return false;
    entry->correction = entry->facts.code_start - entry->module.load_bias;
    return true;
}

static void resolve_module(struct binaries *binaries, struct lookup_batch *batch,
                           struct batch_module *entry) {
    struct error error;
    entry->binary = binaries_find(binaries, &entry->wanted, &error);
    if (!entry->binary) {
        entry->reason = keep(batch, error.message);
        return;
    }
    entry->facts = *binary_facts(entry->binary);
    enum module_addresses addresses = entry->module.addresses;
    if (addresses == ADDRESSES_PERFETTO)
        entry->correction = perfetto_correction(entry);
    if (addresses == ADDRESSES_KERNEL && !find_kernel_correction(entry))
        entry->reason = "the profile does not say where the kernel was loaded";
    if (addresses == ADDRESSES_FILE_OFFSET && text_ends_with(entry->wanted.path, ".apk"))
        entry->reason = "the profile does not say where in the APK the library starts";
    if (entry->reason)
        entry->binary = NULL;
}

static void resolve_frame(struct lookup_batch *batch, struct batch_frame *frame) {
    const struct batch_module *entry = &batch->modules.items[frame->module];
    uint64_t address = frame->address + entry->correction;
    if (!entry->binary || (entry->module.addresses == ADDRESSES_FILE_OFFSET &&
                           !binary_address_of_offset(entry->binary, address, &address)))
        return;
    frame->first_place = (uint32_t)batch->places.count;
    const char *name;
    if (batch->use_dwarf)
        binary_describe(entry->binary, address, &batch->places);
    else if ((name = binary_symbol_name(entry->binary, address)))
        vector_push(&batch->places, (struct code_place){name, "", 0});
    frame->place_count = (uint32_t)batch->places.count - frame->first_place;
}

static bool is_set(const atomic_bool *flag) {
    return flag && atomic_load_explicit(flag, memory_order_relaxed);
}

void lookup_resolve(struct binaries *binaries, struct lookup_batch *batch,
                    const atomic_bool *cancel) {
    bool is_cancelled = is_set(cancel);
    binaries_set_cancel(binaries, cancel);
    for (size_t i = 0; i < batch->modules.count && !is_cancelled; i++) {
        resolve_module(binaries, batch, &batch->modules.items[i]);
        is_cancelled = is_set(cancel);
        batch->modules.items[i].is_resolved = !is_cancelled;
    }
    binaries_set_cancel(binaries, NULL);
    while (!is_cancelled && batch->resolved_count < batch->frames.count) {
        resolve_frame(batch, &batch->frames.items[batch->resolved_count++]);
        is_cancelled = is_set(cancel);
    }
}

void batch_free(struct lookup_batch *batch) {
    vector_free(&batch->modules);
    vector_free(&batch->frames);
    vector_free(&batch->places);
    arena_free(&batch->texts);
    free(batch);
}
