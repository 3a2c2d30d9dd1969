/* One interface to this machine, to phones over adb (a server, TCP or USB) and to hosts over ssh.
 *
 * Any thread may call a device at any time, but for device_close(). No call waits for ever: each
 * ends at its deadline, when the device stays silent, or when the device's `cancel` is triggered.
 * Errors name the device. Every text that comes from a device is untrusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"
#include "device/cancel.h"

enum device_kind {
    DEVICE_LOCAL,
    DEVICE_ADB_SERVER,
    DEVICE_ADB_TCP,
    DEVICE_ADB_USB,
    DEVICE_SSH,
};

/* "local", "adb", "tcp", "usb" or "ssh". */
const char *device_kind_name(enum device_kind kind);
/* Whether an id names a phone, by its form alone. */
bool device_id_is_adb(const char *id);

/* Finding devices */

struct device_entry {
    char *id; /* what device_open() takes */
    enum device_kind kind;
    char *state; /* "device" when it is ready, else "offline", "unauthorized", "busy", ... */
    char *model;
    char *problem; /* the cause and the cure when it is not ready, else NULL */
};

typedef VECTOR(struct device_entry) device_entries;

/* Appends this machine, and then the adb server's devices or, when no server runs, those on USB,
 * none of which it claims. After a failure `entries` still holds what was found. */
bool device_list(device_entries *entries, const struct cancel *cancel, struct error *error);
/* Returns when the list may have changed, or at the deadline. */
void device_await_change(const struct cancel *cancel, int64_t deadline_ns);
void device_entries_free(device_entries *entries);
/* ANDROID_SERIAL, else the id of the only adb device. The caller frees it. */
char *device_default_phone(const struct cancel *cancel, struct error *error);

/* Connecting */

struct device;

struct device_options {
    const struct cancel *cancel; /* must outlive the device */
    /* Tells the user what is being waited for, such as the prompt on a phone. */
    void (*notify)(void *context, const char *message);
    void *context;
    bool is_attended;      /* a person is there, so a phone's prompt is given a minute */
    bool may_use_terminal; /* ssh may ask for a password on the terminal */
};

/* `id` is local, SERIAL, tcp:HOST:PORT, usb:SERIAL or ssh:HOST. `options` may be NULL. A device on
 * direct USB belongs to this process until it is closed. */
struct device *device_open(const char *id, const struct device_options *options,
                           struct error *error);
/* One attempt to reach the device again after a stream broke. Older streams may all break. */
bool device_reconnect(struct device *device, struct error *error);
/* Its streams must be closed first. Takes NULL. */
void device_close(struct device *device);

const char *device_id(const struct device *device);
enum device_kind device_kind(const struct device *device);
bool device_is_adb(const struct device *device);

/* Describing. A text that the device lacks is empty, never NULL. */

struct device_description {
    const char *model;      /* "Pixel 8", or a host's name */
    const char *system;     /* "Android 14", "Linux 6.1" */
    const char *release;    /* "14"; empty off Android */
    const char *build_type; /* "user", "userdebug" or "eng" */
    const char *abi;        /* "arm64-v8a", "x86_64" */
    int api_level;          /* 0 off Android */
    int cpu_count;
    int64_t uid;        /* that commands run as */
    bool is_debuggable; /* a userdebug or eng build, where any process can be profiled */
};

/* Asks once; the result lives as long as the device. */
const struct device_description *device_describe(struct device *device, struct error *error);
/* An Android property as it was when the device was described; empty before that. */
const char *device_property(struct device *device, const char *name);

/* Processes and apps */

enum device_verdict {
    DEVICE_CAN_PROFILE,
    DEVICE_CANNOT_PROFILE,
    DEVICE_MAY_PROFILE, /* the device does not say */
};

/* "yes", "no" or "maybe". */
const char *device_verdict_name(enum device_verdict verdict);

struct device_process {
    int32_t pid;
    int64_t uid;
    char *name;    /* as --name takes it */
    char *command; /* with its arguments */
    char *package; /* NULL unless it belongs to an app */
    int64_t resident_bytes;
    int64_t cpu_time_ns;
    int32_t cpu_permille; /* of one core, since the previous listing; 0 in the first */
    enum device_verdict verdict;
    char *reason; /* a few words; NULL when it can be profiled */
};

typedef VECTOR(struct device_process) device_processes;

/* Fills an empty vector, by rising pid. Kernel threads are left out. */
bool device_list_processes(struct device *device, device_processes *processes, struct error *error);
void device_processes_free(device_processes *processes);

struct device_app {
    char *package;
    int64_t uid;
    bool is_system, is_debuggable;
    enum device_verdict verdict;
    const char *reason; /* as for a process */
};

typedef VECTOR(struct device_app) device_apps;

/* Installed apps, by package; none off Android. Asks once; the result lives as long as the device.
 */
const device_apps *device_list_apps(struct device *device, struct error *error);
/* For a copy of that list. */
void device_apps_free(device_apps *apps);

/* Commands. Words end in NULL and reach the program as they are. A script is for `sh -c`: put
 * names into it with text_append_shell_word(). */

#define DEVICE_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct device_command {
    const char *const *words; /* the program becomes the shell's process, as with exec */
    const char *script;       /* when there are no words */
    /* For device_run() alone: */
    const void *input;
    size_t input_size;
    int64_t timeout_ns; /* for the whole command; 0 allows about ten seconds of silence */
};

struct device_result {
    struct buffer output, errors;
    int status; /* 128 + N after signal N */
};

/* Runs a command to its end, whatever its status; more than 64 MiB of output is an error. It
 * overwrites `result`, which the caller frees after a success. */
bool device_run(struct device *device, const struct device_command *command,
                struct device_result *result, struct error *error);
void device_result_free(struct device_result *result);
/* The output of a command, less white space at its end, for the caller to free. A status other than
 * 0 is an error that quotes the command's own. */
char *device_ask(struct device *device, const struct device_command *command, struct error *error);

/* Tells a request that failed from a device that has gone. */
bool device_answers(struct device *device);

/* A running command. Many can run at once. One thread uses each, but for device_stream_cancel(). */
struct device_stream;

enum device_event {
    DEVICE_DATA,    /* bytes were appended */
    DEVICE_TIMEOUT, /* none came by the deadline; the stream is still good */
    DEVICE_ENDED,   /* the command exited, and all its output has been given */
    DEVICE_BROKEN,  /* the link failed or the wait was cancelled; see the error */
};

#define DEVICE_NO_DEADLINE INT64_MAX

/* Over ssh, a failure to connect, or a host with no `stacktop` when that is the first word, shows
 * as DEVICE_BROKEN with the cause. */
struct device_stream *device_start(struct device *device, const struct device_command *command,
                                   struct error *error);
/* Appends what has come. `errors` may be NULL. Deadlines are on clock_now_ns(); one that has passed
 * still gives what is waiting. */
enum device_event device_stream_read(struct device_stream *stream, struct buffer *output,
                                     struct buffer *errors, int64_t deadline_ns,
                                     struct error *error);
bool device_stream_write(struct device_stream *stream, const void *bytes, size_t size,
                         struct error *error);
/* The command reads the end of its input. */
bool device_stream_end_input(struct device_stream *stream, struct error *error);
/* After DEVICE_ENDED. */
int device_stream_status(const struct device_stream *stream);
/* Breaks the stream, from any thread or a signal handler. */
void device_stream_cancel(struct device_stream *stream);
/* A command that still runs loses its input and output; on a phone or here it also gets SIGHUP.
 * Takes NULL. */
void device_stream_close(struct device_stream *stream);

/* Files */

/* Takes the next bytes of a file. To stop the transfer it fills the error and returns false. */
typedef bool device_sink(void *context, const void *bytes, size_t size, struct error *error);

bool device_pull(struct device *device, const char *remote_path, device_sink *sink, void *context,
                 struct error *error);
/* `local_path` keeps its old content unless the whole file arrives. "-" is standard output. */
bool device_pull_to_file(struct device *device, const char *remote_path, const char *local_path,
                         struct error *error);
