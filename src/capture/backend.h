/* A backend is one source of data for a capture. Several can serve one capture, and the recorder
 * owns everything that they share: the file, its state, the stop request and a local target.
 *
 * The recorder calls `open` on each wanted backend in the table's order, finds or launches a local
 * target, calls `attach` on each, lets a launched program go, and then calls each `run` on a thread
 * of its own. The capture stops when any `run` returns. Signals are blocked on every thread, so a
 * backend that starts a helper process must clear the child's signal mask. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "capture/state.h"
#include "model/health.h"

struct capture_options;
struct recorder;

struct backend {
    const char *name;
    /* Asked once the backends before it are open. */
    bool (*is_wanted)(const struct recorder *recorder);
    /* Makes the checks that need no target, and returns the backend's own data. */
    void *(*open)(struct recorder *recorder, struct error *error);
    /* May be NULL. A launched program has its pid by now, but has not yet called exec. */
    bool (*attach)(void *self, struct error *error);
    /* Records until the source ends or a stop is requested, and writes what is left. A backend for
     * another machine sets PHASE_RECORDING itself; the duration is counted from then. */
    bool (*run)(void *self, struct error *error);
    /* Follows every successful `open`, whatever happened since. */
    void (*close)(void *self);
    /* May be NULL. Finishes what a killed recorder left: fetches the rest, removes files and puts
     * settings back. `recorder` appends to the old file and has the old notes, but no options. */
    bool (*recover)(struct recorder *recorder, struct error *error);
};

extern const struct backend local_cpu_backend, agent_backend, gprof_backend, ssh_backend,
    android_backend;

/* Unless it says otherwise, any thread may call what follows. */

const struct capture_options *recorder_options(const struct recorder *recorder);
/* Whether a person is watching, so that data should arrive as soon as it can. */
bool recorder_is_watched(const struct recorder *recorder);

/* The file. When a write fails these return false, and the recorder stops and reports the cause: a
 * backend need only clean up. A file that was there before is replaced by the first write, or at
 * PHASE_RECORDING. */

/* Whole trace packets, with their framing. */
bool recorder_append(struct recorder *recorder, const void *packets, size_t size);
/* The next bytes of one trace that is made elsewhere, cut anywhere. They reach the file unchanged;
 * an unfinished packet is held back so that others fall between whole ones. */
bool recorder_append_stream(struct recorder *recorder, const void *bytes, size_t size);
/* How much of that trace the recorder has, also during recovery: the offset to go on from. */
uint64_t recorder_stream_size(struct recorder *recorder);
/* How much has been written, from every source. */
uint64_t recorder_file_size(struct recorder *recorder);
/* The next bytes of a file that is no trace, such as gmon.out. Nothing else is then written. */
bool recorder_append_foreign(struct recorder *recorder, const void *bytes, size_t size);
/* Sequence ids for one perfetto_writer, which no device and no other backend uses. */
uint32_t recorder_claim_sequences(struct recorder *recorder);

/* What the user is told. */

/* `reason` may be NULL. */
void recorder_set_phase(struct recorder *recorder, enum capture_phase phase, const char *reason);
/* A line on the recorder's standard error, which the file does not keep. */
PRINTF_LIKE(2) void recorder_say(struct recorder *recorder, const char *format, ...);
/* Goes into the trace, so that a viewer's header shows it at once, and is also said. A negative
 * count takes an earlier one back, in silence. */
PRINTF_LIKE(5)
void recorder_add_finding(struct recorder *recorder, const char *id, enum severity severity,
                          int64_t count, const char *format, ...);
/* Becomes one of the profile's facts. */
void recorder_set_fact(struct recorder *recorder, const char *key, const char *value);

/* Notes for recovery, such as a remote path or a setting's old value. Note a change before making
 * it, and forget it with a NULL value once it is undone. A note that is left when the recorder ends
 * keeps the state file, so that `stacktop stop` can finish the job later. */
void recorder_set_note(struct recorder *recorder, const char *key, const char *value);
/* A copy for the caller to free, or NULL. */
char *recorder_note(struct recorder *recorder, const char *key);
/* As --device spells it. A backend that chose a device itself names it, for recovery. */
void recorder_set_device(struct recorder *recorder, const char *device);
const char *recorder_device(const struct recorder *recorder);

/* Stopping. */

void recorder_request_stop(struct recorder *recorder);
bool recorder_is_stopping(const struct recorder *recorder);
/* Readable from the stop request on, for poll(). Never read it. */
int recorder_stop_fd(const struct recorder *recorder);
/* Sleeps, and returns whether a stop has been requested. A negative timeout has no end. */
bool recorder_wait_for_stop(const struct recorder *recorder, int timeout_ms);
/* Whether the stop was asked for, which ends a launched program. A fault leaves it running. */
bool recorder_should_end_program(const struct recorder *recorder);
/* Where the output of a program that was launched on another machine goes. */
int recorder_program_output_fd(const struct recorder *recorder);

/* A target on this machine. */

bool recorder_is_local(const struct recorder *recorder);
/* From `open` only: a variable for the program that will be launched. */
void recorder_set_environment(struct recorder *recorder, const char *name, const char *value);
/* From `open` only: the file that the launch will run, found on PATH; NULL with no launch. */
const char *recorder_program_path(const struct recorder *recorder);
/* From `attach` on: the launched program, or the processes that were asked for. None for --all. */
const pid_t *recorder_target_pids(const struct recorder *recorder, size_t *count);

/* From `open` only. When the kernel denies CPU sampling, its backend leaves the reason here. The
 * capture fails with that reason unless a later backend takes the job over. */
void recorder_refuse_cpu(struct recorder *recorder, const char *reason);
/* NULL unless CPU sampling was refused. */
const char *recorder_cpu_refusal(const struct recorder *recorder);
void recorder_take_over_cpu(struct recorder *recorder);
