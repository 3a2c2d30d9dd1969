#include "capture/android/config.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/protobuf.h"
#include "base/text.h"
#include "capture/android/config_sources.h"
#include "capture/android/config_text.h"

enum {
    OWN_CONFIG_LIMIT_BYTES = 4 << 20,
    /* From this version on, a file is flushed every 5 s unless write_flush_mode says otherwise.
     * Earlier text parsers stop at that name. */
    FIRST_VERSION_WITH_FLUSH_MODE = 54,
};

/* Perfetto starts before the rest of the capture is ready, and the recorder counts from then. */
static int64_t start_allowance_ns(const struct android_plan *plan) {
    const struct capture_options *options = plan->options;
    if (!plan->traits.platform.api_level)
        return 0;
    if (options->launch || options->command.count)
        return ANDROID_SLOWEST_START_SECONDS * NS_PER_SECOND;
    return plan->sampler == SAMPLER_SIMPLEPERF ? 5 * NS_PER_SECOND : 0;
}

/* Sets in `added` what a capture that is followed needs, where `given` is silent. */
static void add_following(Config__Trace *added, const Config__Trace *given,
                          const struct android_plan *plan) {
    /* A config with triggers can have neither a duration nor a file that grows. */
    if (given->has_trigger_config)
        return;
    int64_t duration_ns =
        MIN(plan->limit_ns + start_allowance_ns(plan), android_longest_trace_ns(&plan->traits));
    if (!given->has_duration_ms)
        CONFIG_SET(added, duration_ms, (uint32_t)(duration_ns / NS_PER_MS));
    if (!given->has_write_into_file)
        CONFIG_SET(added, write_into_file, true);
    if (!given->has_file_write_period_ms)
        CONFIG_SET(added, file_write_period_ms, (uint32_t)(plan->write_period_ns / NS_PER_MS));
    if (!given->has_max_file_size_bytes)
        CONFIG_SET(added, max_file_size_bytes, (uint64_t)plan->size_limit_bytes);
    if (!given->has_flush_period_ms)
        CONFIG_SET(added, flush_period_ms, (uint32_t)(plan->flush_period_ns / NS_PER_MS));
    /* With this mode the flush period holds again, and a stuck producer delays no write. */
    if (!given->has_write_flush_mode &&
        plan->traits.perfetto_version >= FIRST_VERSION_WITH_FLUSH_MODE)
        CONFIG_SET(added, write_flush_mode, CONFIG__TRACE__FLUSH_MODE__WRITE_FLUSH_DISABLED);
}

static void make_ours(struct android_config *config, const struct android_plan *plan) {
    struct arena arena = {0};
    Config__Trace trace = CONFIG__TRACE__INIT;
    Config__Incremental incremental = CONFIG__INCREMENTAL__INIT;
    config_sources_add(&trace, plan, &arena);
    add_following(&trace, &trace, plan);
    if (android_is_at_least(&plan->traits, 29)) {
        CONFIG_SET(&incremental, clear_period_ms, 5000);
        trace.incremental_state_config = &incremental;
    }
    /* The last heap dump waits until every sample is unwound. Android 10 makes it in the flush. */
    if (plan->has_heap && android_is_at_least(&plan->traits, 30))
        CONFIG_SET(&trace, data_source_stop_timeout_ms, 30000);
    else if (plan->has_heap)
        CONFIG_SET(&trace, flush_timeout_ms, 30000);
    protobuf_append(&config->binary, &trace.base);
    config_text_print(&config->text, &trace.base);
    config->duration_ns = trace.duration_ms * NS_PER_MS;
    config->size_limit_bytes = plan->size_limit_bytes;
    arena_free(&arena);
}

static void complete_own(struct android_config *config, const Config__Trace *given,
                         const struct android_plan *plan) {
    Config__Trace added = CONFIG__TRACE__INIT;
    add_following(&added, given, plan);
    if (config->binary.size)
        protobuf_append(&config->binary, &added.base);
    config_text_print(&config->text, &added.base);
    config->duration_ns = MAX(given->duration_ms, added.duration_ms) * NS_PER_MS;
    config->size_limit_bytes =
        (int64_t)MIN(MAX(given->max_file_size_bytes, added.max_file_size_bytes), INT64_MAX);
}

static void complete_own_text(struct android_config *config, const char *text,
                              const struct android_plan *plan) {
    text += text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    buffer_format(&config->text, "%s%s", text, text_ends_with(text, "\n") ? "" : "\n");
    const char *duration = config_text_find(text, "duration_ms");
    const char *size_limit = config_text_find(text, "max_file_size_bytes");
    Config__Trace given = {
        .has_duration_ms = duration != NULL,
        .duration_ms = duration ? (uint32_t)strtoul(duration, NULL, 10) : 0,
        .has_max_file_size_bytes = size_limit != NULL,
        .max_file_size_bytes = size_limit ? strtoull(size_limit, NULL, 10) : 0,
        .has_write_into_file = config_text_find(text, "write_into_file") != NULL,
        .has_file_write_period_ms = config_text_find(text, "file_write_period_ms") != NULL,
        .has_flush_period_ms = config_text_find(text, "flush_period_ms") != NULL,
        .has_write_flush_mode = config_text_find(text, "write_flush_mode") != NULL,
        .has_trigger_config = config_text_find(text, "trigger_config") != NULL,
    };
    complete_own(config, &given, plan);
}

static bool complete_own_binary(struct android_config *config, const struct buffer *content,
                                const struct android_plan *plan) {
    Config__Trace *given = config__trace__unpack(NULL, content->size, content->bytes);
    bool ok = given && given->n_data_sources;
    if (ok) {
        buffer_append(&config->binary, content->bytes, content->size);
        buffer_append_text(&config->text, "# The fields of a binary config that stacktop knows.\n");
        config_text_print(&config->text, &given->base);
        complete_own(config, given, plan);
    }
    if (given)
        config__trace__free_unpacked(given, NULL);
    return ok;
}

static bool make_own(struct android_config *config, const struct android_plan *plan,
                     struct error *error) {
    const char *path = plan->options->config_path;
    struct buffer content = {0};
    bool ok = file_read_all(path, OWN_CONFIG_LIMIT_BYTES, &content, error);
    if (ok && !complete_own_binary(config, &content, plan)) {
        const char *text = buffer_text(&content);
        ok = (strlen(text) == content.size && config_text_find(text, "data_sources")) ||
             error_set(error,
                       "%s is not a Perfetto config: it must have data_sources, as UTF-8 text or "
                       "in binary",
                       path);
        if (ok)
            complete_own_text(config, text, plan);
    }
    buffer_free(&content);
    return ok;
}

bool android_config_make(struct android_config *config, const struct android_plan *plan,
                         struct error *error) {
    *config = (struct android_config){0};
    if (plan->options->config_path)
        return make_own(config, plan, error);
    make_ours(config, plan);
    return true;
}

void android_config_free(struct android_config *config) {
    buffer_free(&config->binary);
    buffer_free(&config->text);
}
