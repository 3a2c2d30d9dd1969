#include "readers/perf/troubles.h"

#include "base/numbers.h"

static const struct {
    const char *id;
    enum severity severity;
    const char *cause, *cure, *live_cure;
} descriptions[TROUBLE_COUNT] = {
    [TROUBLE_RING_OVERRAN] = {"perf-records-lost", SEVERITY_LOSS,
                              "The kernel dropped records because its buffer was full.",
                              "Record at a lower frequency, or with a larger buffer (-m).",
                              "Lower --frequency."},
    [TROUBLE_RECORDER_OVERRAN] = {"perf-records-lost", SEVERITY_LOSS,
                                  "simpleperf dropped records because it could not keep up.",
                                  "Record at a lower frequency, or raise --user-buffer-size."},
    [TROUBLE_THROTTLED] = {"perf-throttled", SEVERITY_LOSS,
                           "The kernel paused sampling, each time until its next tick, because "
                           "samples came too fast.",
                           "Record at a lower frequency.", "Lower --frequency."},
    [TROUBLE_MALFORMED_SAMPLE] = {"perf-samples-skipped", SEVERITY_LOSS,
                                  "Samples were skipped because they do not have the fields that "
                                  "their event states.",
                                  "The file is damaged: copy or record it again."},
    [TROUBLE_MALFORMED_RECORD] = {"perf-records-skipped", SEVERITY_LOSS,
                                  "Records were skipped because their fields cannot be read.",
                                  "The file is damaged: copy or record it again."},
    [TROUBLE_MALFORMED_FEATURE] = {"perf-records-skipped", SEVERITY_WARNING,
                                   "Sections with build ids, symbols or descriptions cannot be "
                                   "read, so names may be missing.",
                                   "The file is damaged: copy or record it again."},
    [TROUBLE_STACK_CUT] = {"broken-stacks", SEVERITY_WARNING,
                           "Stacks lack their outermost callers, because they are deeper than the "
                           "copy that the kernel made.",
                           "Record with --call-graph dwarf,65528, or with frame pointers.",
                           "Self weights are right. For more, give --stack-size 64k, which is the "
                           "most, or use frame pointers and --call-graph fp."},
    [TROUBLE_STACK_ABSENT] = {"broken-stacks", SEVERITY_WARNING,
                              "Stacks lack callers, because the kernel copies only pages that are "
                              "in memory: not while a stack grows, past a large untouched array, "
                              "or in exec and exit.",
                              "Self weights are right. If these are many, use frame pointers and "
                              "--call-graph fp."},
    [TROUBLE_STACK_CUT_BY_RECORDER] = {"broken-stacks", SEVERITY_WARNING,
                                       "simpleperf cut stacks short because it could not keep up.",
                                       "Record at a lower frequency, or with --no-cut-samples."},
    [TROUBLE_UNWINDING_FAILED] = {"broken-stacks", SEVERITY_WARNING,
                                  "Stacks lack their outermost callers, because they pass through "
                                  "code whose file or unwind table is missing.",
                                  "Give the recorded binaries with --symbols.",
                                  "Build that code with unwind tables or frame pointers."},
    [TROUBLE_CHAIN_ASTRAY] = {"broken-stacks", SEVERITY_WARNING,
                              "Call chains end at once, or at an address where no code is, as they "
                              "do in code without frame pointers.",
                              "Build with -fno-omit-frame-pointer, or record with --call-graph "
                              "dwarf."},
    [TROUBLE_CHAIN_CUT] = {"broken-stacks", SEVERITY_WARNING,
                           "Stacks lack their outermost callers, because they have more frames "
                           "than the kernel follows.",
                           "Raise kernel.perf_event_max_stack."},
    [TROUBLE_UNKNOWN_MACHINE] = {"broken-stacks", SEVERITY_WARNING,
                                 "Copied stacks of this architecture cannot be unwound.",
                                 "Record with --call-graph fp."},
    [TROUBLE_DEFERRED_CHAIN] = {"not-decoded", SEVERITY_WARNING,
                                "Deferred user call chains are not read, so samples in the kernel "
                                "lack their callers.",
                                "Record without the defer option."},
    [TROUBLE_HARDWARE_TRACE] = {"not-decoded", SEVERITY_NOTE,
                                "Hardware traces (Intel PT, CoreSight, SPE) are not read.",
                                "Turn them into samples with perf inject --itrace."},
    [TROUBLE_COUNTER_TOTALS] = {"not-decoded", SEVERITY_NOTE,
                                "The counter totals of perf stat record are not read.",
                                "Use perf stat report, or sample with perf record."},
    [TROUBLE_OLD_SYMBOLS] = {"not-decoded", SEVERITY_WARNING,
                             "The symbol records of simpleperf from before 2017 are not read.",
                             "Give the recorded binaries with --symbols."},
    [TROUBLE_SPLIT_BY_THREAD] = {"not-decoded", SEVERITY_LOSS,
                                 "The samples of perf record --threads are in files beside this "
                                 "one, which are not read.",
                                 "Record without --threads, or open the output of perf script."},
};

void troubles_add(struct troubles *troubles, enum trouble trouble, uint64_t count) {
    troubles->counts[trouble] =
        saturating_add(troubles->counts[trouble], (int64_t)MIN(count, (uint64_t)INT64_MAX));
}

void troubles_report(struct troubles *troubles, findings *health, bool is_live) {
    for (size_t i = 0; i < TROUBLE_COUNT; i++) {
        const char *live_cure = is_live ? descriptions[i].live_cure : NULL;
        health_add(health, descriptions[i].id, descriptions[i].severity, troubles->counts[i],
                   "%s %s", descriptions[i].cause, live_cure ? live_cure : descriptions[i].cure);
        troubles->counts[i] = 0;
    }
}
