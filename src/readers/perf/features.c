#include "readers/perf/features.h"

#include "base/text.h"
#include "readers/perf/simpleperf_features.h"

static const char *take_string(struct cursor *section) {
    struct cursor string = cursor_part(section, cursor_u32(section));
    const char *text = cursor_text(&string);
    section->failed |= string.failed;
    return text;
}

bool features_read_build_id(struct perf_session *session, struct cursor *records) {
    const size_t longest = 20, padded = 24;
    const uint16_t states_size = 1 << 15;
    struct cursor body = record_take(records);
    const uint8_t *record = cursor_take(&body, 1, sizeof(struct perf_event_header));
    cursor_u32(&body); /* a pid */
    const uint8_t *id = cursor_take(&body, padded, 1);
    const char *path = cursor_text(&body);
    if (body.failed)
        return false;
    uint16_t misc = record_header(record).misc;
    if ((misc & PERF_RECORD_MISC_CPUMODE_MASK) < PERF_RECORD_MISC_HYPERVISOR)
        images_set_build_id(session->images, path, id,
                            misc & states_size ? MIN(id[longest], longest) : longest);
    return true;
}

static void read_build_ids(struct perf_session *session, struct cursor *section) {
    while (section->left)
        section->failed |= !features_read_build_id(session, section);
}

static void read_host_name(struct perf_session *session, struct cursor *section) {
    const char *name = take_string(section);
    profile_set_fact(session->profile, "host", name);
    host_note_name(&session->images->provenance, name);
}

static void read_kernel_release(struct perf_session *session, struct cursor *section) {
    const char *release = take_string(section);
    profile_set_fact(session->profile, "kernel", release);
    host_note_release(&session->images->provenance, release);
}

static void read_version(struct perf_session *session, struct cursor *section) {
    char *recorder = memory_format("perf %s", take_string(section));
    profile_set_fact(session->profile, "recorder", recorder);
    free(recorder);
}

static void read_architecture(struct perf_session *session, struct cursor *section) {
    static const struct {
        const char *prefix;
        uint16_t machine;
    } machines[] = {
        {"x86_64", EM_X86_64},
        {"amd64", EM_X86_64},
        {"aarch64", EM_AARCH64},
        {"arm64", EM_AARCH64},
        /* A 32-bit recorder on a 64-bit kernel, whose registers it gets. */
        {"armv8", EM_AARCH64},
        {"arm", EM_ARM},
        {"x86", EM_386},
        {"i386", EM_386},
        {"i586", EM_386},
        {"i686", EM_386},
        {"", EM_NONE},
    };
    const char *name = take_string(section);
    profile_set_fact(session->profile, "architecture", name);
    size_t i = 0;
    while (!text_starts_with(name, machines[i].prefix))
        i++;
    session->images->machine = machines[i].machine;
}

static void read_processor(struct perf_session *session, struct cursor *section) {
    profile_set_fact(session->profile, "processor", take_string(section));
}

static void read_command(struct perf_session *session, struct cursor *section) {
    struct buffer command = {0};
    for (uint32_t left = cursor_u32(section); left && !section->failed; left--) {
        const char *word = take_string(section);
        /* The first versions of simpleperf wrote no section of their own. */
        if (!command.size && text_starts_with(text_base_name(word), "simpleperf"))
            session->images->is_simpleperf = true;
        if (command.size)
            buffer_append_byte(&command, ' ');
        text_append_shell_word(&command, word);
    }
    profile_set_fact(session->profile, "command", buffer_text(&command));
    buffer_free(&command);
}

static void read_events(struct perf_session *session, struct cursor *section) {
    uint32_t count = cursor_u32(section), attr_size = cursor_u32(section);
    for (uint32_t event = 0; event < count && !section->failed; event++) {
        cursor_take(section, attr_size, 1);
        uint32_t id_count = cursor_u32(section);
        const char *name = take_string(section);
        cursor_take(section, id_count, sizeof(uint64_t));
        tally_name_event(&session->tally, event, name);
    }
}

static void read_folder(struct perf_session *session, struct cursor *section) {
    troubles_add(&session->troubles, TROUBLE_SPLIT_BY_THREAD, 1);
}

static void read_initial_mappings(struct perf_session *session, struct cursor *section) {
    while (section->left) {
        struct cursor record = record_take(section);
        if (!record.failed)
            perf_session_take(session, record.at, NULL);
    }
}

static void (*const readers[FEATURE_COUNT])(struct perf_session *, struct cursor *) = {
    [FEATURE_BUILD_IDS] = read_build_ids,
    [FEATURE_HOST_NAME] = read_host_name,
    [FEATURE_KERNEL_RELEASE] = read_kernel_release,
    [FEATURE_VERSION] = read_version,
    [FEATURE_ARCHITECTURE] = read_architecture,
    [FEATURE_PROCESSOR] = read_processor,
    [FEATURE_COMMAND] = read_command,
    [FEATURE_EVENTS] = read_events,
    [FEATURE_FOLDER] = read_folder,
    [FEATURE_FILES] = simpleperf_read_files,
    [FEATURE_META_INFO] = simpleperf_read_meta_info,
    [FEATURE_FILE_MESSAGES] = simpleperf_read_file_messages,
    [FEATURE_INITIAL_MAPPINGS] = read_initial_mappings,
};

bool features_is_wanted(uint64_t feature) {
    return feature < FEATURE_COUNT && readers[feature];
}

void features_read(struct perf_session *session, uint64_t feature, struct cursor section) {
    if (!features_is_wanted(feature) || !section.left)
        return;
    readers[feature](session, &section);
    if (section.failed)
        troubles_add(&session->troubles, TROUBLE_MALFORMED_FEATURE, 1);
}
