/* What to capture, on any device. Flags, the options form and specs all fill this one struct,
 * through one table. Zeroed is empty, and it owns its texts. A number that is 0, a text that is
 * NULL and a choice that is automatic were not given: the backend tunes them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/option.h"
#include "base/vector.h"
#include "model/health.h"

enum {
    CAPTURE_DEFAULT_FREQUENCY_HZ = 1000,
    CAPTURE_DEFAULT_INTERVAL_BYTES = 4096,
    CAPTURE_DEFAULT_SHMEM_BYTES = 32 << 20,
    CAPTURE_MOST_SHMEM_BYTES = 256 << 20,
    CAPTURE_MOST_STACK_BYTES = 65528,
};

enum capture_sampler {
    SAMPLER_AUTO,
    SAMPLER_PERFETTO,   /* Android: linux.perf */
    SAMPLER_SIMPLEPERF, /* Android */
    SAMPLER_TIMER,      /* Linux: the agent's timers, even where perf events are allowed */
};

enum capture_call_graph {
    CALL_GRAPH_AUTO,
    CALL_GRAPH_DWARF,
    CALL_GRAPH_FRAME_POINTERS,
};

/* The parts of a system trace, in the order of their rows. --system ends with SOURCE_GPU. */
enum capture_source {
    SOURCE_SCHED,
    SOURCE_CPU_FREQUENCY,
    SOURCE_ATRACE,
    SOURCE_PROCESS_STATS,
    SOURCE_POWER,
    SOURCE_LOG,
    SOURCE_TRACK_EVENTS,
    SOURCE_FRAMES,
    SOURCE_GPU,
    SOURCE_CPU_USAGE,
    SOURCE_SYSCALLS,
    SOURCE_COUNT,
};

struct capture_options {
    /* The target: one of pid, name, app, all and command. */
    int64_t pid;
    char *name, *app;
    bool launch, all;
    vector_text command; /* with a NULL after the last word, so `items` is an argv */
    char *process_name;  /* of the process to profile, when the command is a wrapper */

    char *device; /* NULL is the default: the adb device for an app, else this host */
    char *output, *report;
    bool overwrite, detach;
    bool live; /* a viewer follows the file, so data matters sooner rather than gapless */
    int64_t duration_ns;

    bool cpu, off_cpu, gprof;
    int64_t frequency_hz, stack_bytes, segment_ns;
    char *event;
    enum capture_call_graph call_graph;
    enum capture_sampler sampler;
    char *simpleperf_arguments;

    bool heap, all_heaps, java_heap, no_block, dump_at_peak;
    int64_t interval_bytes, dump_interval_ns, dump_phase_ns, shmem_bytes, adaptive_bytes;

    bool system;
    bool sources[SOURCE_COUNT]; /* those asked for by name: read with capture_options_source() */
    char *without;              /* this and the next three are lists, with commas between */
    char *ftrace_events, *atrace_categories, *track_categories;
    int64_t battery_poll_ns, stats_poll_ns;

    int64_t buffer_bytes, second_buffer_bytes, size_limit_bytes, write_period_ns;
    char *config_path; /* the user's own Perfetto config */
};

/* What a device offers, as far as options depend on it. */
struct capture_platform {
    bool is_android;
    bool is_user_build;
    int api_level; /* 0 when it is not known, which rules nothing out */
};

/* Sets the target to the words up to a NULL. NULL itself means no command. */
void capture_options_set_command(struct capture_options *options, char *const *words);
void capture_options_clear_target(struct capture_options *options);
bool capture_options_has_target(const struct capture_options *options);
/* Whether the device is a phone, by the form of its id or because the target is an app. */
bool capture_options_are_for_phone(const struct capture_options *options);
/* Whether a source is on, by its own flag or through --system. */
bool capture_options_source(const struct capture_options *options, enum capture_source source);
/* Whether --without names it. */
bool capture_options_leave_out(const struct capture_options *options, enum capture_source source);
bool capture_options_any_source(const struct capture_options *options);
/* Whether only a Perfetto daemon can make part of this capture. */
bool capture_options_need_perfetto(const struct capture_options *options);

/* Call once all options are in: turns on the default capture, and refuses options that contradict
 * each other, which is wrong usage. It does not ask for a target. Calling it again is harmless. */
bool capture_options_finish(struct capture_options *options, struct error *error);
/* Refuses the first option that was given and that this platform lacks. A size or a period for a
 * part that it lacks changes nothing and is let through, so that one spec serves every device. */
bool capture_options_check_platform(const struct capture_options *options,
                                    const struct capture_platform *platform, struct error *error);

/* Appends the flags that give these options again, and "--" and the command last. */
void capture_options_to_arguments(const struct capture_options *options, vector_text *arguments);
/* The same as one line for a shell, without the program's name. The caller frees it. */
char *capture_options_to_text(const struct capture_options *options);

/* Changes the options so that a new capture avoids this finding. Returns what
 * changed, in a few words that the caller frees; NULL, with nothing changed, if no option helps. */
char *capture_options_improve(struct capture_options *options, const struct finding *finding);

void capture_options_copy(struct capture_options *to, const struct capture_options *from);
void capture_options_free(struct capture_options *options);

/* The table. Its target is a struct capture_options, and each row's details are a capture_field.
 * A form sets a value with the row's `apply`, which validates it and keeps a copy. */
extern const struct option_table capture_option_table;

enum capture_section {
    SECTION_TARGET,
    SECTION_RUN, /* how the recorder runs; not part of a form or a spec */
    SECTION_GENERAL,
    SECTION_CPU,
    SECTION_HEAP,
    SECTION_SYSTEM,
    SECTION_BUFFERS,
};

enum capture_field_kind {
    FIELD_SWITCH,
    FIELD_COUNT,
    FIELD_BYTES,
    FIELD_DURATION,
    FIELD_CHOICE,
    FIELD_TEXT,
    FIELD_SPEC, /* sets other fields, and holds nothing itself */
};

struct capture_field {
    enum capture_section section;
    enum capture_field_kind kind;
    const char *label;
    const char *unit;     /* "Hz", "bytes" or "time"; NULL for none */
    const char *fallback; /* what holds when it is not given, in a word or two; may be NULL */
    int64_t least, most;
    const char *const *choices; /* ending in NULL; the first is automatic */
    int android_api_level;      /* the first that has it, when only Android does; else 0 */
    bool needs_debug_build;
    bool (*check)(const char *value, struct error *error); /* a further rule; may be NULL */
};

static inline const struct capture_field *capture_field_of(const struct option_row *row) {
    return row->details;
}

/* The row of a flag, by its name without dashes; NULL when there is none. */
const struct option_row *capture_field_find(const char *name);
/* "CPU", "Heap" and so on. */
const char *capture_section_title(enum capture_section section);
/* The value as `apply` takes it ("on" for a switch), which the caller frees; NULL if not given. */
char *capture_field_text(const struct option_row *row, const struct capture_options *options);
/* Takes the value away again, which turns a switch off. */
void capture_field_clear(const struct option_row *row, struct capture_options *options);
/* Gives `to` the value that `from` has, or none. */
void capture_field_copy(const struct option_row *row, struct capture_options *to,
                        const struct capture_options *from);
/* `why` completes a sentence that starts with the option: "needs Android 12 or later". */
bool capture_field_is_available(const struct option_row *row,
                                const struct capture_platform *platform, struct error *why);

/* Android's own number for an API level: "12" for 31. */
int capture_android_release(int api_level);
/* Appends the items of a list with commas or spaces between them. NULL is the empty list. */
void capture_list_split(const char *list, vector_text *items);
/* The source with this flag name; SOURCE_COUNT when there is none. */
enum capture_source capture_source_find(const char *name);
const struct option_row *capture_source_row(enum capture_source source);
