/* Running scripts on a phone, and reading its files, across breaks in the connection. */
#include "capture/android/phone.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/android/answers.h"

enum {
    BLOCK_BYTES = 4096,
    BLOCKS_A_POLL = 2048,
    FULL_DISK_BLOCKS = 256,
    RETRY_MS = 250,
    PATIENCE_AFTER_STOP_SECONDS = 10,
};

/* For mksh, dash and busybox alike, and with builtins where it can: a poll runs on the phone that
 * is being measured. After a reboot the pids on file belong to strangers. */
static const char functions[] =
    "run() { n=$1; shift; sh -c 'echo $$ >\"$0\" && exec \"$@\"' \"$d/$n.pid\" \"$@\"; s=$?;"
    " rm -f \"$d/$n.pid\"; return $s; }\n"
    "halt() { read p <\"$d/$1.pid\" && [ ! -e \"$d/$1.sent-$p\" ] &&"
    " { g=TERM; [ -e \"$d/$1.needs-int\" ] && g=INT; true >\"$d/$1.sent-$p\"; kill -$g $p ||"
    " { [ -e /proc/$p ] && true >\"$d/$1.refused\"; }; }; true; } 2>/dev/null\n"
    "job() { s=vanished; read p <\"$d/$1.job\" && [ -e /proc/$p/exe ] && s=running;"
    " read p <\"$d/$1.status\" && s=$p; echo \"$1=$s\"; } 2>/dev/null\n"
    "boot=; { read boot </proc/sys/kernel/random/boot_id; read p <\"$d/boot\" &&"
    " [ \"$p\" != \"$boot\" ] && rm -f \"$d\"/*.job \"$d\"/*.pid; } 2>/dev/null\n";

void phone_set_phase(struct phone *phone, enum capture_phase phase) {
    phone->phase = phase;
    recorder_set_phase(phone->recorder, phase, NULL);
}

struct outage {
    int64_t deadline_ns; /* 0 until the connection breaks */
    struct error cause;
};

/* Returns false once it is time to give up. */
static bool reconnect(struct phone *phone, struct outage *outage) {
    if (!outage->deadline_ns) {
        outage->deadline_ns = clock_now_ns() + phone->patience_ns;
        recorder_set_phase(phone->recorder, PHASE_RECONNECTING, outage->cause.message);
        recorder_say(phone->recorder, "lost the connection, and reconnecting: %s",
                     outage->cause.message);
    }
    do {
        if (recorder_is_stopping(phone->recorder))
            outage->deadline_ns = MIN(outage->deadline_ns,
                                      clock_now_ns() + PATIENCE_AFTER_STOP_SECONDS * NS_PER_SECOND);
        if (clock_now_ns() >= outage->deadline_ns)
            return false;
        usleep(RETRY_MS * 1000);
    } while (!device_reconnect(phone->device, NULL));
    return true;
}

static bool run(struct phone *phone, const char *script, const struct buffer *input,
                struct device_result *result, struct error *error) {
    if (phone->is_lost)
        return error_set(error, "%s cannot be reached", device_id(phone->device));
    char *whole = memory_format("d=%s\n%s%s", phone->folder, functions, script);
    struct device_command command = {.script = whole,
                                     .input = input ? input->bytes : NULL,
                                     .input_size = input ? input->size : 0};
    struct outage outage = {0};
    while (!phone->is_lost &&
           !device_run(phone->device, &command, result, outage.deadline_ns ? NULL : &outage.cause))
        phone->is_lost = !reconnect(phone, &outage);
    free(whole);
    if (phone->is_lost)
        return error_set(error, "the device was disconnected and has not come back: %s",
                         outage.cause.message);
    if (outage.deadline_ns) {
        phone_set_phase(phone, phone->phase);
        recorder_say(phone->recorder, "reconnected to %s", device_id(phone->device));
    }
    if (result->status == 0)
        return true;
    char *words = answers_last_words(buffer_text(&result->errors));
    error_set(error, "a command failed on %s: %s", device_id(phone->device), words);
    free(words);
    device_result_free(result);
    return false;
}

__attribute__((format(printf, 3, 0))) static char *ask(struct phone *phone, struct error *error,
                                                       const char *format, va_list arguments) {
    char *script, *output = NULL;
    if (vasprintf(&script, format, arguments) < 0)
        script = NULL;
    struct device_result result;
    if (run(phone, memory_check(script), NULL, &result, error)) {
        output = buffer_take_text(&result.output);
        device_result_free(&result);
    }
    free(script);
    return output;
}

char *phone_ask(struct phone *phone, struct error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *output = ask(phone, error, format, arguments);
    va_end(arguments);
    return output;
}

bool phone_do(struct phone *phone, struct error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *output = ask(phone, error, format, arguments);
    va_end(arguments);
    bool ok = output != NULL;
    free(output);
    return ok;
}

bool phone_check_storage(struct phone *phone, const char *folder, struct error *error) {
    char *answers = phone_ask(phone, NULL, "echo blocks=$(stat -f -c %%a %s)", folder);
    bool is_full = answers && answers_number(answers, "blocks", INT32_MAX) < FULL_DISK_BLOCKS;
    free(answers);
    return !is_full ||
           error_set(error, "the device's storage is full. Free some, or lower --size-limit");
}

bool phone_write(struct phone *phone, const char *name, const struct buffer *content,
                 struct error *error) {
    char *script = memory_format("cat >\"$d/%s\"", name);
    struct device_result result;
    bool ok = run(phone, script, content, &result, error);
    if (ok)
        device_result_free(&result);
    free(script);
    return ok;
}

/* dd seeks, where toybox's `tail -c +N` would read the whole file at every poll. */
static void append_read(struct buffer *script, const struct phone_file *file) {
    buffer_append_text(script, "f=");
    text_append_shell_word(script, file->path);
    buffer_format(script,
                  "\n[ -e \"$f\" ] || exit 0\nexec dd if=\"$f\" bs=%d skip=%" PRIu64 " count=%d",
                  BLOCK_BYTES, file->offset / BLOCK_BYTES, BLOCKS_A_POLL);
}

static void note_reboot(struct phone *phone, const char *answers) {
    const char *boot_id = answers_find(answers, "boot");
    phone->is_wiped = answers_find(answers, "wiped");
    if (boot_id && phone->boot_id && !text_starts_with(boot_id, phone->boot_id))
        phone->has_rebooted = true;
}

char *phone_poll(struct phone *phone, const char *questions, struct phone_file *file,
                 struct error *error) {
    struct buffer script = {0};
    buffer_format(&script,
                  "{ echo boot=$boot\n%s\n} >&2 2>/dev/null\n"
                  "[ -d \"$d\" ] || { echo wiped=1 >&2; exit 0; }\n",
                  questions);
    if (file->path)
        append_read(&script, file);
    struct device_result result;
    bool ok = run(phone, buffer_text(&script), NULL, &result, error);
    buffer_free(&script);
    buffer_free(&file->fresh);
    if (!ok)
        return NULL;
    file->fresh = result.output;
    file->has_more = file->fresh.size >= (size_t)BLOCK_BYTES * BLOCKS_A_POLL;
    buffer_consume(&file->fresh, MIN(file->fresh.size, file->offset % BLOCK_BYTES));
    file->offset += file->fresh.size;
    char *answers = buffer_take_text(&result.errors);
    note_reboot(phone, answers);
    return answers;
}

bool phone_read_on(struct phone *phone, struct phone_file *file, device_sink *sink, void *context,
                   struct error *error) {
    do {
        char *answers = phone_poll(phone, "", file, error);
        if (!answers)
            return false;
        free(answers);
        if (file->fresh.size && !sink(context, file->fresh.bytes, file->fresh.size, error))
            return false;
    } while (file->has_more);
    return true;
}

void phone_file_free(struct phone_file *file) {
    free(file->path);
    buffer_free(&file->fresh);
    *file = (struct phone_file){0};
}

bool phone_start_job(struct phone *phone, const char *name, const char *script,
                     struct error *error) {
    /* adbd hangs up its shell when the connection breaks. */
    return phone_do(phone, error,
                    "j=$d/%s; [ -e \"$j.job\" ] && exit; trap '' HUP\n"
                    "(exec </dev/null >\"$j.log\" 2>&1; (%s\n); echo $? >\"$j.status\") &\n"
                    "echo $! >\"$j.job\"",
                    name, script);
}

enum job_state phone_job_state(const char *answers, const char *name, int *status) {
    const char *state = answers_find(answers, name);
    int64_t number = answers_number(answers, name, -1);
    if (status)
        *status = (int)MIN(number, 255);
    if (number >= 0)
        return JOB_ENDED;
    return state && text_starts_with(state, "running") ? JOB_RUNNING : JOB_VANISHED;
}

char *phone_job_log(struct phone *phone, const char *name) {
    char *log = phone_ask(phone, NULL, "tail -n 20 \"$d/%s.log\"", name);
    char *words = answers_last_words(log ? log : "");
    free(log);
    return words;
}
