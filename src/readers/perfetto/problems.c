#include "readers/perfetto/problems.h"

static const struct {
    const char *id;
    enum severity severity;
    const char *message;
} problems[] = {
    [PROBLEM_TRUNCATED] = {"truncated", SEVERITY_LOSS,
                           "The file ends inside a packet, so its last moments are missing. If it "
                           "is a copy, copy it again."},
    [PROBLEM_DAMAGED_FRAMING] = {"damaged-data", SEVERITY_LOSS,
                                 "Bytes that are not packets were skipped. Copy the trace again, "
                                 "with adb pull rather than through a terminal."},
    [PROBLEM_MALFORMED_PACKET] = {"damaged-data", SEVERITY_LOSS,
                                  "Packets that are not valid protobuf were skipped. Copy the "
                                  "trace again, or check the program that wrote it."},
    [PROBLEM_BAD_COMPRESSION] = {"damaged-data", SEVERITY_LOSS,
                                 "Compressed packets were skipped, because they are damaged, "
                                 "inside another, or expand past 256 MiB or 1,100 times their "
                                 "size. Copy the trace again, or record it without compression."},
    [PROBLEM_OTHER_MACHINE] = {"not-decoded", SEVERITY_NOTE,
                               "The trace holds packets of other machines, which stacktop does not "
                               "read. Record each machine by itself."},
    [PROBLEM_SEQUENCE_GAP] = {"packets-lost", SEVERITY_LOSS,
                              "A producer's packets were lost before they reached the file. Record "
                              "with a larger buffer or a shorter write period."},
    [PROBLEM_STATE_MISSING] =
        {"packets-lost", SEVERITY_LOSS,
         "Packets were skipped because the names that they refer to were lost. Record with a "
         "larger buffer, or set incremental_state_config.clear_period_ms."},
    [PROBLEM_BUFFER_OVERWRITTEN] =
        {"packets-lost", SEVERITY_LOSS,
         "The trace buffer wrapped, and chunks of older data were overwritten. Record with a "
         "larger buffer, or with write_into_file."},
    [PROBLEM_BUFFER_FULL] = {"packets-lost", SEVERITY_LOSS,
                             "The trace buffer was full, and chunks of newer data were discarded. "
                             "Record with a larger buffer, or with write_into_file."},
    [PROBLEM_BUFFER_DAMAGED] =
        {"packets-lost", SEVERITY_LOSS,
         "The tracing service reports data that was lost or damaged on its way from a producer. "
         "Record fewer events, or give the producer more shared memory."},
    [PROBLEM_FLUSH_FAILED] = {"flush-failed", SEVERITY_WARNING,
                              "A producer did not answer a flush in time, so its last events may "
                              "be missing. Raise flush_timeout_ms."},
    [PROBLEM_UNKNOWN_CLOCK] =
        {"clock-snapshot-missing", SEVERITY_WARNING,
         "Times are on a clock that no earlier snapshot ties to the trace's. They are shown as "
         "written, and may not line up with the rest. Record with clock snapshots on."},
    [PROBLEM_INVALID_CALLSTACK] =
        {"invalid-callstack", SEVERITY_WARNING,
         "Samples refer to a call stack that the trace does not define, and are shown under "
         "[unknown stack]. Its packet was probably lost: record with a larger buffer."},
    [PROBLEM_PARTIAL_STACK] = {"broken-stacks", SEVERITY_WARNING,
                               "Samples could not be unwound to their root, so their outer callers "
                               "are missing. Build with unwind tables or frame pointers."},
    [PROBLEM_SAMPLE_UNREAD] =
        {"perf-samples-skipped", SEVERITY_LOSS,
         "The profiler could not read or unwind samples, usually of a process that was ending or "
         "may not be profiled. Check that the app is profileable."},
    [PROBLEM_SAMPLE_QUEUE_FULL] = {"perf-samples-skipped", SEVERITY_LOSS,
                                   "Samples were dropped because the unwinder fell behind. Lower "
                                   "the frequency, or profile fewer processes."},
    [PROBLEM_PROFILER_GUARDRAIL] = {"profiler-stopped", SEVERITY_LOSS,
                                    "The CPU profiler reached its memory limit and stopped early. "
                                    "Lower the frequency, or raise max_daemon_memory_kb."},
    [PROBLEM_HEAP_PACKET_GAP] =
        {"packets-lost", SEVERITY_LOSS,
         "Parts of heap dumps are missing. Record with a buffer that holds a whole dump."},
    [PROBLEM_HEAP_UNFINISHED] = {"heap-dump-unfinished", SEVERITY_LOSS,
                                 "The trace ends inside a heap dump, which is used only for a heap "
                                 "that has no earlier one. Let the capture stop cleanly."},
    [PROBLEM_HEAP_BROKEN_STACK] =
        {"broken-stacks", SEVERITY_WARNING,
         "Allocation stacks could not be unwound to their root, and are shown under an ERROR "
         "frame. They are too deep, or the code lacks unwind tables."},
    [PROBLEM_HEAP_NO_FREES] = {"heap-without-frees", SEVERITY_NOTE,
                               "The Java heap reports no frees, so it counts only in "
                               "allocated-bytes and allocated-count."},
    [PROBLEM_FTRACE_GAP] = {"ftrace-events-lost", SEVERITY_LOSS,
                            "A CPU's events have gaps, because the kernel's buffer overflowed. "
                            "Record fewer events, or raise ftrace's buffer_size_kb."},
    [PROBLEM_FTRACE_OVERRUN] = {"ftrace-events-lost", SEVERITY_LOSS,
                                "The kernel reports events that it dropped or overwrote. Record "
                                "fewer events, or raise ftrace's buffer_size_kb."},
    [PROBLEM_MALFORMED_EVENT] = {"malformed-events", SEVERITY_LOSS,
                                 "Events were skipped because their fields are missing or "
                                 "contradict each other. Check the program that wrote the trace."},
    [PROBLEM_UNKNOWN_MARK] = {"not-decoded", SEVERITY_NOTE,
                              "The trace holds trace_marker text that is not in atrace's form, "
                              "which stacktop does not show. Write B|pid|name and E|pid."},
    [PROBLEM_UNKNOWN_NAME] =
        {"unknown-names", SEVERITY_WARNING,
         "Events refer to a name that the trace does not define, and are shown as [unknown]. Its "
         "packet was probably lost: record with a larger buffer."},
    [PROBLEM_UNDESCRIBED_COUNTER] =
        {"unknown-names", SEVERITY_WARNING,
         "Counter values came before any description of their counter, so its name or scale may be "
         "missing. Record with a larger buffer."},
    [PROBLEM_LOG_UNREAD] = {"log-lines-lost", SEVERITY_LOSS,
                            "The device could not parse some log entries. Read them with logcat."},
};

void problems_add(struct profile *profile, enum problem problem, int64_t count) {
    health_add(&profile->health, problems[problem].id, problems[problem].severity, count, "%s",
               problems[problem].message);
}

void problems_add_not_decoded(struct profile *profile, const char *what, int64_t count) {
    health_add(
        &profile->health, "not-decoded", SEVERITY_NOTE, count,
        "The trace holds %s, which stacktop does not decode. Open it in ui.perfetto.dev for that.",
        what);
}

void problems_raise(struct profile *profile, enum problem problem, uint64_t total,
                    uint64_t *counted) {
    if (total <= *counted)
        return;
    problems_add(profile, problem, (int64_t)MIN(total - *counted, INT64_MAX));
    *counted = total;
}
