/* Every capture option, as one row. */
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "base/words.h"
#include "capture/option_fields.h"
#include "capture/spec.h"

#define HOUR_NS (3600 * NS_PER_SECOND)
#define GIB (INT64_C(1) << 30)

static const char *const samplers[] = {"auto", "perfetto", "simpleperf", "timer", NULL};
static const char *const call_graphs[] = {"auto", "dwarf", "fp", NULL};

static bool check_power_of_two(const char *value, struct error *error) {
    int64_t bytes;
    return units_parse_bytes(value, &bytes, error) &&
           ((bytes & (bytes - 1)) == 0 ||
            error_set(error, "'%s' is not a power of two from 8 KiB to 256 MiB, such as 8388608",
                      value));
}

static bool check_source_names(const char *value, struct error *error) {
    vector_text names = {0};
    capture_list_split(value, &names);
    bool ok = true;
    vector_each (name, &names)
        if (capture_source_find(*name) == SOURCE_COUNT)
            ok = error_set(error,
                           "'%s' is not one of sched, cpu-frequency, atrace, process-stats, "
                           "power, log, track-events, frames, gpu",
                           *name);
    vector_free_texts(&names);
    return ok;
}

static bool check_words(const char *value, struct error *error) {
    vector_text words = {0};
    bool ok = words_split(value, &words, error);
    vector_free_texts(&words);
    return ok;
}

static bool apply_spec(const struct option_row *row, void *target, const char *value,
                       struct error *error) {
    return spec_load(value, target, error);
}

#define ROW(flag, value, member, text, ...)                                                        \
    {                                                                                              \
        flag, value, text, capture_field_apply, offsetof(struct capture_options, member),          \
            &(const struct capture_field) {                                                        \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define SWITCH(flag, member, section, label, text, ...)                                            \
    ROW(flag, NULL, member, text, section, FIELD_SWITCH, label, __VA_ARGS__)
#define TEXT(flag, value, member, section, label, text, ...)                                       \
    ROW(flag, value, member, text, section, FIELD_TEXT, label, __VA_ARGS__)
#define BYTES(flag, member, section, label, text, ...)                                             \
    ROW(flag, "BYTES", member, text, section, FIELD_BYTES, label, "bytes", __VA_ARGS__)
#define TIME(flag, member, section, label, text, ...)                                              \
    ROW(flag, "TIME", member, text, section, FIELD_DURATION, label, "time", __VA_ARGS__)
#define SOURCE(flag, source, label, text, ...)                                                     \
    SWITCH(flag, sources[source], SECTION_SYSTEM, label, text, __VA_ARGS__)
#define ANDROID(api_level) .android_api_level = (api_level)

static const struct option_row rows[] = {
    ROW("pid", "N", pid, "Profile the running process with this id.", SECTION_TARGET, FIELD_COUNT,
        "Process id", .least = 1, .most = INT32_MAX),
    TEXT("name", "PROCESS", name, SECTION_TARGET, "Process",
         "Profile the running process with this name."),
    TEXT("app", "PACKAGE", app, SECTION_TARGET, "App", "Profile an Android app.", ANDROID(1)),
    SWITCH("launch", launch, SECTION_TARGET, "Cold start",
           "Stop the app, and start it once the capture is ready.", ANDROID(1)),
    SWITCH("all", all, SECTION_TARGET, "Every process", "Profile every process."),
    TEXT("process-name", "NAME", process_name, SECTION_TARGET, "Process name",
         "The process to profile on Android, when COMMAND is a script that starts it."),

    TEXT("device", "DEVICE", device, SECTION_RUN, "Device",
         "local, an adb serial, tcp:HOST:PORT, usb:SERIAL or ssh:HOST."),
    {"output", "FILE", "Where the capture goes; - is standard output.", capture_field_apply,
     offsetof(struct capture_options, output),
     &(const struct capture_field){SECTION_RUN, FIELD_TEXT, "Output"}, 'o'},
    SWITCH("overwrite", overwrite, SECTION_RUN, "Overwrite", "Replace FILE if it exists."),
    SWITCH("detach", detach, SECTION_RUN, "Detach",
           "Keep recording in the background, until 'stacktop stop FILE'."),
    SWITCH("live", live, SECTION_RUN, "Live",
           "Record for a viewer that follows FILE: simpleperf then works in segments."),
    TEXT("report", "OUT.html", report, SECTION_RUN, "Report",
         "Write an HTML flame graph when the capture ends."),
    {"spec", "JSON|FILE", "Take options from an AIBench profile spec. Flags win over it.",
     apply_spec, 0, &(const struct capture_field){SECTION_RUN, FIELD_SPEC, "Spec"}},

    TIME("duration", duration_ns, SECTION_GENERAL, "Duration",
         "Stop after this long, such as 10s or 2m.", "until stopped", NS_PER_MS, 168 * HOUR_NS),

    SWITCH("cpu", cpu, SECTION_CPU, "CPU", "Sample call stacks on the CPU. This is the default."),
    ROW("frequency", "HZ", frequency_hz, "Samples a second for each running thread.", SECTION_CPU,
        FIELD_COUNT, "Frequency", "Hz", "tuned", 1, 100000),
    TEXT("event", "EVENT", event, SECTION_CPU, "Event",
         "What to sample: cpu-clock, cpu-cycles, instructions, page-faults and others.",
         .fallback = "cpu-clock"),
    ROW("call-graph", "HOW", call_graph,
        "dwarf unwinds any code; fp is cheaper but needs frame pointers.", SECTION_CPU,
        FIELD_CHOICE, "Call graph", .fallback = "auto", .choices = call_graphs),
    BYTES("stack-size", stack_bytes, SECTION_CPU, "Stack copy",
          "How much of the stack each sample copies. Deeper stacks are cut.", "tuned", 64, 65536),
    SWITCH("off-cpu", off_cpu, SECTION_CPU, "Off-CPU time",
           "Also measure where threads wait, with simpleperf.", ANDROID(1)),
    ROW("sampler", "NAME", sampler, "perfetto or simpleperf on Android; timer on Linux.",
        SECTION_CPU, FIELD_CHOICE, "Sampler", .fallback = "auto", .choices = samplers),
    TIME("segment", segment_ns, SECTION_CPU, "Segment",
         "The length of each simpleperf recording in a live capture.", "2s", 100 * NS_PER_MS,
         HOUR_NS, ANDROID(1)),
    TEXT("simpleperf-args", "WORDS", simpleperf_arguments, SECTION_CPU, "simpleperf words",
         "More arguments for 'simpleperf record'.", ANDROID(1), .check = check_words),
    SWITCH("gprof", gprof, SECTION_CPU, "gprof",
           "Run a COMMAND that was built with -pg, and keep its gmon.out."),

    SWITCH("heap", heap, SECTION_HEAP, "Heap", "Sample native allocations and their frees."),
    BYTES("interval", interval_bytes, SECTION_HEAP, "Interval",
          "Mean bytes allocated between samples. 1 records every allocation.", "4 KiB", 1, GIB),
    TIME("dump-interval", dump_interval_ns, SECTION_HEAP, "Dump every", "Time between heap dumps.",
         "tuned", 10 * NS_PER_MS, 24 * HOUR_NS),
    TIME("dump-phase", dump_phase_ns, SECTION_HEAP, "First dump after",
         "Time before the first heap dump.", "one interval", NS_PER_MS, 24 * HOUR_NS, ANDROID(29)),
    BYTES("shmem-size", shmem_bytes, SECTION_HEAP, "Shared memory",
          "The buffer between the target and heapprofd: a power of two.", "tuned", 8192,
          CAPTURE_MOST_SHMEM_BYTES, ANDROID(29), .check = check_power_of_two),
    SWITCH("no-block", no_block, SECTION_HEAP, "Never block",
           "When that buffer is full, end the profile rather than make the target wait.",
           ANDROID(29)),
    BYTES("adaptive-threshold", adaptive_bytes, SECTION_HEAP, "Adapt below",
          "Double the interval whenever less of that buffer than this is free.", "never", 1,
          CAPTURE_MOST_SHMEM_BYTES, ANDROID(31)),
    SWITCH("all-heaps", all_heaps, SECTION_HEAP, "All heaps",
           "Sample every heap that the target registers, not only malloc.", ANDROID(31)),
    SWITCH("java-heap", java_heap, SECTION_HEAP, "Java allocations",
           "Sample Java allocations too. Their frees are not reported.", ANDROID(31)),
    SWITCH("dump-at-peak", dump_at_peak, SECTION_HEAP, "At the peak",
           "Report the heap as it was at its largest.", ANDROID(30)),

    SWITCH("system", system, SECTION_SYSTEM, "System",
           "Trace the system: every source from --sched to --gpu.", ANDROID(28)),
    SOURCE("sched", SOURCE_SCHED, "Scheduling", "Which thread runs on each CPU, and what woke it.",
           ANDROID(28)),
    SOURCE("cpu-frequency", SOURCE_CPU_FREQUENCY, "CPU frequency",
           "CPU frequency, idle states and suspend.", ANDROID(28)),
    SOURCE("atrace", SOURCE_ATRACE, "App sections", "The app's own trace sections.", ANDROID(28)),
    SOURCE("process-stats", SOURCE_PROCESS_STATS, "Process memory",
           "The name and memory of every process.", ANDROID(28)),
    SOURCE("power", SOURCE_POWER, "Power", "Battery capacity, charge, current and power rails.",
           ANDROID(29)),
    SOURCE("log", SOURCE_LOG, "Log", "Android's log, from INFO up.", ANDROID(29),
           .needs_debug_build = true),
    SOURCE("track-events", SOURCE_TRACK_EVENTS, "Track events",
           "Slices from Perfetto's SDK, such as those of .NET for Android.", ANDROID(29)),
    SOURCE("frames", SOURCE_FRAMES, "Frames", "Expected and actual frames, with jank.",
           ANDROID(31)),
    SOURCE("gpu", SOURCE_GPU, "GPU", "GPU frequency and memory.", ANDROID(29)),
    SOURCE("cpu-usage", SOURCE_CPU_USAGE, "CPU usage", "Polled CPU times. Not part of --system.",
           ANDROID(29)),
    SOURCE("syscalls", SOURCE_SYSCALLS, "System calls", "Every system call. Not part of --system.",
           ANDROID(29)),
    TEXT("without", "SOURCES", without, SECTION_SYSTEM, "Without",
         "Sources to leave out of --system, such as log,power.", ANDROID(28),
         .check = check_source_names),
    TEXT("ftrace-events", "EVENTS", ftrace_events, SECTION_SYSTEM, "More ftrace events",
         "More kernel events, such as kmem/rss_stat,irq/softirq_entry.", ANDROID(28)),
    TEXT("atrace-categories", "NAMES", atrace_categories, SECTION_SYSTEM, "atrace categories",
         "Android's own trace sections, such as am,gfx,view.", ANDROID(28)),
    TEXT("track-categories", "NAMES", track_categories, SECTION_SYSTEM, "Track categories",
         "Only these track event categories, such as mono-runtime.", .fallback = "all",
         ANDROID(29)),
    TIME("battery-poll", battery_poll_ns, SECTION_SYSTEM, "Battery poll",
         "Time between battery readings.", "1s", 100 * NS_PER_MS, HOUR_NS, ANDROID(29)),
    TIME("stats-poll", stats_poll_ns, SECTION_SYSTEM, "Memory poll",
         "Time between readings of process memory and CPU usage.", "1s", 100 * NS_PER_MS, HOUR_NS,
         ANDROID(28)),

    BYTES("buffer-size", buffer_bytes, SECTION_BUFFERS, "Buffer",
          "Perfetto's main ring buffer on the device.", "tuned", 4096, 2 * GIB, ANDROID(28)),
    BYTES("second-buffer-size", second_buffer_bytes, SECTION_BUFFERS, "Second buffer",
          "The ring buffer for track events.", "tuned", 4096, 2 * GIB, ANDROID(28)),
    BYTES("size-limit", size_limit_bytes, SECTION_BUFFERS, "Size limit",
          "Stop when the trace on the device is this large.", "tuned", 1024, 1024 * GIB,
          ANDROID(28)),
    TIME("write-period", write_period_ns, SECTION_BUFFERS, "Write every",
         "How often Perfetto moves its buffers into the file.", "tuned", 100 * NS_PER_MS, HOUR_NS,
         ANDROID(28)),
    TEXT("config", "FILE", config_path, SECTION_BUFFERS, "Own config",
         "Record with your own Perfetto config, text or binary.", ANDROID(28)),
};

const struct option_table capture_option_table = {"Target and capture", rows, COUNT_OF(rows)};
