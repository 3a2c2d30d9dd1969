/* Better options for another try, given what went wrong with the last. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "capture/options.h"

static int64_t given_or(int64_t value, int64_t fallback) {
    return value ? value : fallback;
}

static char *relieve_heap_buffer(struct capture_options *options) {
    int64_t shmem_bytes = given_or(options->shmem_bytes, CAPTURE_DEFAULT_SHMEM_BYTES);
    if (capture_options_are_for_phone(options) &&
        (options->no_block || shmem_bytes < CAPTURE_MOST_SHMEM_BYTES)) {
        options->no_block = false;
        options->shmem_bytes =
            MIN(MAX(shmem_bytes * 4, CAPTURE_DEFAULT_SHMEM_BYTES), CAPTURE_MOST_SHMEM_BYTES);
        return memory_format("a blocking buffer of %s",
                             units_format(options->shmem_bytes, "bytes").text);
    }
    options->interval_bytes =
        MIN(given_or(options->interval_bytes, CAPTURE_DEFAULT_INTERVAL_BYTES) * 4, 1 << 30);
    return memory_format("a sample every %s", units_format(options->interval_bytes, "bytes").text);
}

static char *raise_size_limit(struct capture_options *options) {
    options->size_limit_bytes =
        MIN(given_or(options->size_limit_bytes, INT64_C(2) << 30) * 4, INT64_C(1) << 40);
    return memory_format("a size limit of %s",
                         units_format(options->size_limit_bytes, "bytes").text);
}

static char *enlarge_buffers(struct capture_options *options) {
    if (!capture_options_are_for_phone(options) || options->config_path ||
        options->buffer_bytes >= 1 << 30)
        return NULL;
    options->buffer_bytes = MIN(MAX(options->buffer_bytes * 2, 256 << 20), 1 << 30);
    options->second_buffer_bytes = MIN(MAX(options->second_buffer_bytes * 2, 32 << 20), 1 << 30);
    return memory_format("a buffer of %s", units_format(options->buffer_bytes, "bytes").text);
}

static char *sample_less_often(struct capture_options *options) {
    if (!options->cpu || options->frequency_hz == 1)
        return NULL;
    /* The tuned frequency differs between samplers, and is never this low. */
    options->frequency_hz = options->frequency_hz ? options->frequency_hz / 2 : 99;
    return memory_format("%" PRId64 " samples a second", options->frequency_hz);
}

static char *unwind_by_tables(struct capture_options *options) {
    if (!options->cpu || options->call_graph != CALL_GRAPH_FRAME_POINTERS)
        return NULL;
    options->call_graph = CALL_GRAPH_DWARF;
    return memory_text("DWARF unwinding");
}

static char *copy_more_stack(struct capture_options *options) {
    if (!options->cpu || options->stack_bytes >= CAPTURE_MOST_STACK_BYTES)
        return NULL;
    options->stack_bytes = CAPTURE_MOST_STACK_BYTES;
    return memory_text("the largest stack copy");
}

static char *start_afresh(struct capture_options *options) {
    if (!options->app || options->launch)
        return NULL;
    options->launch = true;
    return memory_text("a cold start");
}

static char *look_closer(struct capture_options *options) {
    char *change = start_afresh(options);
    if (change || !options->heap || options->interval_bytes == 1)
        return change;
    options->interval_bytes =
        MAX(given_or(options->interval_bytes, CAPTURE_DEFAULT_INTERVAL_BYTES) / 16, 1);
    return memory_format("a sample every %s", units_format(options->interval_bytes, "bytes").text);
}

static char *try_simpleperf(struct capture_options *options) {
    if (!capture_options_are_for_phone(options) || options->sampler == SAMPLER_SIMPLEPERF)
        return start_afresh(options);
    options->sampler = SAMPLER_SIMPLEPERF;
    return memory_text("simpleperf");
}

char *capture_options_improve(struct capture_options *options, const struct finding *finding) {
    static const struct {
        const char *health_id;
        char *(*improve)(struct capture_options *options);
        /* Where several causes share an id: the option that this one's message names as its cure.
         */
        const char *option;
    } cures[] = {
        {"heap-buffer-overran", relieve_heap_buffer},
        {"size-limit-reached", raise_size_limit},
        {"packets-lost", enlarge_buffers},
        {"perf-records-lost", sample_less_often},
        {"perf-samples-skipped", sample_less_often},
        {"broken-stacks", copy_more_stack, "--stack-size"},
        {"broken-stacks", unwind_by_tables, "--call-graph dwarf"},
        {"heap-rejected", start_afresh},
        {"target-ended", start_afresh},
        {"nothing-allocated", look_closer},
        {"nothing-sampled", try_simpleperf},
        {"empty-capture", look_closer},
    };
    for (size_t i = 0; i < COUNT_OF(cures); i++)
        if (strcmp(cures[i].health_id, finding->id) == 0 &&
            (!cures[i].option || strstr(finding->message, cures[i].option)))
            return cures[i].improve(options);
    return NULL;
}
