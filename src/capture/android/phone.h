/* A capture's foothold on a phone: a folder of its own there, and scripts that outlast a pulled
 * cable. Nothing that records is tied to a connection. Each part runs as a job in the background,
 * writing to files, and the recorder asks how they are doing. So every script may run twice.
 *
 * Scripts find the folder in $d, and can call these functions:
 *   run NAME WORDS...  runs a program, which `halt NAME` can then signal
 *   halt NAME          sends it SIGTERM, and never twice, which would cost Perfetto its last data.
 *                      With $d/NAME.needs-int it is SIGINT. A denial leaves $d/NAME.refused
 *   job NAME           answers how the job is doing, for phone_job_state()
 */
#pragma once

#include "capture/backend.h"
#include "device/device.h"

struct phone {
    struct recorder *recorder;
    struct device *device;
    char *folder;                /* NULL until there is one */
    char *boot_id;               /* as the phone gave it first */
    bool is_lost;                /* reconnecting was given up, so every script fails at once */
    int64_t patience_ns;         /* with a phone that is away, while no stop is requested */
    enum capture_phase phase;    /* to go back to after reconnecting */
    bool has_rebooted, is_wiped; /* found by phone_poll(); wiped means that the folder has gone */
};

/* Makes the folder, and leaves a job that ends the capture at `limit_ns` and clears it away an hour
 * later, should no recorder do so. */
bool phone_move_in(struct phone *phone, int64_t limit_ns, struct error *error);
/* Takes over the folder of a recorder that was killed. False when it had none. */
bool phone_resume(struct phone *phone);
/* Removes the capture's files and, unless another capture runs, puts the properties back. */
bool phone_move_out(struct phone *phone, struct error *error);
void phone_free(struct phone *phone);

void phone_set_phase(struct phone *phone, enum capture_phase phase);

/* Runs a script, reconnecting as often as it takes, and returns its output for the caller to free.
 * A status other than 0 is an error. */
PRINTF_LIKE(3) char *phone_ask(struct phone *phone, struct error *error, const char *format, ...);
PRINTF_LIKE(3) bool phone_do(struct phone *phone, struct error *error, const char *format, ...);
/* Fails when the disk of `folder` is full. A job cannot say so itself, for its log is there too. */
bool phone_check_storage(struct phone *phone, const char *folder, struct error *error);
/* Writes a file of the folder. */
bool phone_write(struct phone *phone, const char *name, const struct buffer *content,
                 struct error *error);
/* Has phone_move_out() give a property the value that it has now. */
bool phone_keep_property(struct phone *phone, const char *name, struct error *error);

/* A file that is read by offset while it grows. Zeroed reads nothing. */
struct phone_file {
    char *path;
    uint64_t offset;
    struct buffer fresh; /* what the last poll brought */
    bool has_more;
};

/* Runs `questions`, and only then reads on in the file, in one round trip. The caller frees the
 * answers. A file that does not exist yet is empty. */
char *phone_poll(struct phone *phone, const char *questions, struct phone_file *file,
                 struct error *error);
/* Gives the sink the rest of a file, up to its present end. */
bool phone_read_on(struct phone *phone, struct phone_file *file, device_sink *sink, void *context,
                   struct error *error);
void phone_file_free(struct phone_file *file);

enum job_state {
    JOB_RUNNING,
    JOB_ENDED,
    JOB_VANISHED, /* it was killed, or went with a reboot */
};

/* Runs a script in the background, with its output in $d/NAME.log. A name serves once. */
bool phone_start_job(struct phone *phone, const char *name, const char *script,
                     struct error *error);
/* `status` may be NULL. */
enum job_state phone_job_state(const char *answers, const char *name, int *status);
/* The end of a job's output, on one line, for the caller to free. Never NULL. */
char *phone_job_log(struct phone *phone, const char *name);
