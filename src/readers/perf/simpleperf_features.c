#include "readers/perf/simpleperf_features.h"

#include "base/protobuf.h"
#include "simpleperf.pb-c.h"

/* Returns NULL for a path that was described before. */
static struct listed_file *begin_file(struct images *images, const char *path, uint32_t type,
                                      uint64_t code_address) {
    struct listed_file *file = images_list(images, path);
    if (file->has_layout)
        return NULL;
    file->has_layout = true;
    file->type = MIN(type, FILE_UNKNOWN);
    file->code_address = code_address;
    return file;
}

static void add_symbol(struct listed_file *file, uint64_t start, uint32_t size, const char *name) {
    struct symbol symbol = {
        .start = start,
        .end = start + MIN(size, UINT64_MAX - start),
        .name = arena_text(&file->symbols.names, name, strlen(name)),
        .is_sized = true,
    };
    if (*name)
        vector_push(&file->symbols.symbols, symbol);
}

static void read_file(struct images *images, struct cursor *entry) {
    const char *path = cursor_text(entry);
    uint32_t type = cursor_u32(entry);
    struct listed_file *file = begin_file(images, path, type, cursor_u64(entry));
    if (!file)
        return;
    for (uint32_t left = cursor_u32(entry); left && !entry->failed; left--) {
        uint64_t start = cursor_u64(entry);
        uint32_t size = cursor_u32(entry);
        add_symbol(file, start, size, cursor_text(entry));
    }
    if ((type == FILE_ELF || type == FILE_KERNEL_MODULE) && entry->left) {
        file->code_offset = cursor_u64(entry);
        file->has_code_offset = file->code_offset != UINT64_MAX;
    }
    images_finish_listed(images, path);
}

void simpleperf_read_files(struct perf_session *session, struct cursor *section) {
    while (section->left) {
        struct cursor entry = cursor_part(section, cursor_u32(section));
        read_file(session->images, &entry);
        section->failed |= entry.failed;
    }
}

static void read_file_message(struct images *images, const Simpleperf__ListedFile *message) {
    const char *path = message->path ? message->path : "";
    struct listed_file *file = begin_file(images, path, message->type, message->code_address);
    if (!file)
        return;
    for (size_t i = 0; i < message->n_symbols; i++) {
        const Simpleperf__ListedSymbol *symbol = message->symbols[i];
        add_symbol(file, symbol->address, symbol->size, symbol->name ? symbol->name : "");
    }
    const Simpleperf__CodeOffset *code = message->elf ? message->elf : message->kernel_module;
    file->code_offset = code ? code->offset : 0;
    file->has_code_offset = file->code_offset != UINT64_MAX;
    images_finish_listed(images, path);
}

void simpleperf_read_file_messages(struct perf_session *session, struct cursor *section) {
    struct arena arena = {0};
    ProtobufCAllocator allocator = protobuf_allocator(&arena);
    while (section->left) {
        struct cursor entry = cursor_part(section, cursor_u32(section));
        const Simpleperf__ListedFile *message =
            simpleperf__listed_file__unpack(&allocator, entry.left, entry.at);
        if (message)
            read_file_message(session->images, message);
        section->failed |= !message;
        arena_reset(&arena);
    }
    arena_free(&arena);
}

/* Lines of "NAME,TYPE,CONFIG", in the order of the events. */
static void read_event_names(struct perf_session *session, const char *lines) {
    for (size_t event = 0; *lines && event < session->attrs.count; event++) {
        char *name = memory_text_sized(lines, strcspn(lines, ",\n"));
        tally_name_event(&session->tally, event, name);
        free(name);
        lines += strcspn(lines, "\n");
        lines += *lines != '\0';
    }
}

/* "NAME=COUNT,...". What the kernel lost is also in the records. */
static void read_losses(struct perf_session *session, const char *counts) {
    static const struct {
        const char *name;
        enum trouble trouble;
    } losses[] = {
        {"userspace_lost_samples=", TROUBLE_RECORDER_OVERRAN},
        {"userspace_lost_non_samples=", TROUBLE_RECORDER_OVERRAN},
        {"userspace_truncated_stack_samples=", TROUBLE_STACK_CUT_BY_RECORDER},
        {"userspace_cut_stack_samples=", TROUBLE_STACK_CUT_BY_RECORDER},
    };
    for (size_t i = 0; i < COUNT_OF(losses); i++) {
        const char *found = strstr(counts, losses[i].name);
        if (found)
            troubles_add(&session->troubles, losses[i].trouble,
                         strtoull(found + strlen(losses[i].name), NULL, 10));
    }
}

static void read_fact(struct profile *profile, const char *key, const char *value) {
    static const char *const facts[][2] = {
        {"product_props", "device"},
        {"android_version", "android"},
        {"android_build_type", "build type"},
        {"app_package_name", "app"},
        {"clockid", "clock"},
    };
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (strcmp(key, facts[i][0]) == 0)
            profile_set_fact(profile, facts[i][1], value);
    if (strcmp(key, "simpleperf_version") == 0) {
        char *recorder = memory_format("simpleperf %s", value);
        profile_set_fact(profile, "recorder", recorder);
        free(recorder);
    }
}

void simpleperf_read_meta_info(struct perf_session *session, struct cursor *section) {
    while (section->left && *section->at) {
        const char *key = cursor_text(section), *value = cursor_text(section);
        if (strcmp(key, "event_type_info") == 0)
            read_event_names(session, value);
        else if (strcmp(key, "trace_offcpu") == 0)
            session->tally.traces_waits = strcmp(value, "true") == 0;
        else if (strcmp(key, "record_stat") == 0)
            read_losses(session, value);
        else
            read_fact(session->profile, key, value);
    }
}
