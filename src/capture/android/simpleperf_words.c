#include "capture/android/simpleperf_words.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/words.h"

struct simpleperf_choice simpleperf_first_choice(const struct capture_options *options) {
    return (struct simpleperf_choice){options->event ? options->event : "cpu-clock",
                                      options->call_graph == CALL_GRAPH_FRAME_POINTERS,
                                      options->off_cpu};
}

/* The messages do not always tell a missing event from a forbidden kernel. */
static const char *next_event(struct simpleperf_choice *choice, const char *log) {
    bool is_clock = text_starts_with(choice->event, "cpu-clock");
    bool may_exclude = !choice->excludes_kernel && !strpbrk(choice->event, ":,");
    if (may_exclude && (is_clock || strstr(log, "kernel samples"))) {
        choice->excludes_kernel = true;
        return "this device does not let the kernel be sampled, so time there is left out";
    }
    if (text_starts_with(choice->event, "task-clock"))
        return NULL;
    choice->event = is_clock ? "task-clock" : "cpu-clock";
    return is_clock ? "this device cannot sample cpu-clock, so task-clock is sampled"
                    : "this device cannot sample the event that was asked for, so cpu-clock is "
                      "sampled";
}

const char *simpleperf_next_choice(struct simpleperf_choice *choice, const char *log) {
    if (choice->traces_off_cpu &&
        (strstr(log, "offcpu") || strstr(log, "sched:sched_switch") || strstr(log, "tracepoint"))) {
        choice->traces_off_cpu = false;
        return "this device cannot trace off-CPU time, so only time on the CPU is sampled";
    }
    if (!choice->uses_frame_pointers && strcasestr(log, "dwarf")) {
        choice->uses_frame_pointers = true;
        return "this device cannot copy stacks, so they are walked by frame pointers";
    }
    return strcasestr(log, "event type") || strstr(log, "perf event file") ||
                   strstr(log, "kernel samples")
               ? next_event(choice, log)
               : NULL;
}

static bool has_word(const vector_text *words, const char *wanted) {
    vector_each (word, words)
        if (strcmp(*word, wanted) == 0)
            return true;
    return false;
}

void simpleperf_append_options(struct buffer *out, const struct android_plan *plan,
                               const struct simpleperf_choice *choice) {
    vector_text extra = {0};
    if (plan->options->simpleperf_arguments)
        words_split(plan->options->simpleperf_arguments, &extra, NULL);
    /* A rate holds for the events that follow it. */
    if (!has_word(&extra, "-f") && !has_word(&extra, "-c"))
        buffer_format(out, " -f %" PRId64, plan->frequency_hz);
    int64_t stack_bytes = MIN(plan->options->stack_bytes, CAPTURE_MOST_STACK_BYTES) / 8 * 8;
    if (choice->uses_frame_pointers)
        buffer_append_text(out, " --call-graph fp");
    else if (stack_bytes)
        buffer_format(out, " --call-graph dwarf,%" PRId64, stack_bytes);
    else if (!has_word(&extra, "--call-graph"))
        buffer_append_text(out, " -g");
    if (choice->traces_off_cpu)
        buffer_append_text(out, " --trace-offcpu");
    vector_each (word, &extra) {
        buffer_append_byte(out, ' ');
        text_append_shell_word(out, *word);
    }
    if (!has_word(&extra, "-e")) {
        buffer_append_text(out, " -e ");
        text_append_shell_word(out, choice->event);
        buffer_append_text(out, choice->excludes_kernel ? ":u" : "");
    }
    vector_free_texts(&extra);
}
