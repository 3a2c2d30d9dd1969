#include "capture/android/simpleperf_words.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

struct simpleperf_choice simpleperf_first_choice(const struct capture_options *options) {
    return (struct simpleperf_choice){options->event ? options->event : "cpu-clock",
                                      options->call_graph == CALL_GRAPH_FRAME_POINTERS,
                                      options->off_cpu};
}

static const char *next_event(struct simpleperf_choice *choice) {
    if (strcmp(choice->event, "task-clock:u") == 0)
        return NULL;
    if (strcmp(choice->event, "cpu-clock:u") == 0) {
        choice->event = "task-clock:u";
        return "this device has no cpu-clock event, so task-clock is sampled";
    }
    if (strcmp(choice->event, "cpu-clock") == 0) {
        choice->event = "cpu-clock:u";
        return "this device does not let the kernel be sampled, so time there is left out";
    }
    choice->event = "cpu-clock";
    return "this device cannot sample the event that was asked for, so cpu-clock is sampled";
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
               ? next_event(choice)
               : NULL;
}

/* Splits at spaces outside quotes, as a shell would, but expands nothing. */
static void split_words(const char *text, vector_text *words) {
    struct buffer word = {0};
    for (char quote = 0; text; text = *text ? text + 1 : NULL) {
        if (!*text || (!quote && strchr(" \t\r\n", *text))) {
            if (word.size)
                vector_push(words, buffer_take_text(&word));
        } else if (quote ? *text == quote : *text == '"' || *text == '\'') {
            quote = (char)(quote ? 0 : *text);
        } else {
            buffer_append_byte(&word, (uint8_t)*text);
        }
    }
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
    split_words(plan->options->simpleperf_arguments, &extra);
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
    }
    vector_free_texts(&extra);
}
