/* A capture's folder on a phone, and leaving the phone as it was found.
 *
 * The phone holds all that is needed to clean up, so the recorder, a later recovery and the phone
 * itself run the same script. Old values of properties are shared by all captures: the first to
 * change one notes it, and the last to leave puts it back. */
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/android/phone.h"

#define FOLDER_PREFIX "/data/local/tmp/stacktop-"
#define PROPERTIES FOLDER_PREFIX "properties"
#define FOLDER_NOTE "android-folder"
#define BOOT_NOTE "android-boot"

enum {
    TOKEN_BYTES = 6,
    STOPPING_SECONDS = 15, /* that the recorder gets to stop the capture itself */
    KEPT_SECONDS = 3600,   /* for a recovery to fetch what was recorded */
};

/* The folder is moved first, so that the jobs which it ends can write no more into it. init stops
 * traced only when its property becomes 0, not when it becomes empty. */
static const char clean[] =
    "exec 2>/dev/null; mv \"$d\" \"$d.old\"; d=$d.old\n"
    "halt keeper; halt perfetto; halt simpleperf\n"
    "read f <\"$d/trace-path\" && rm -f \"$f\"; read f <\"$d/slot-path\" && rmdir \"$f\"\n"
    "rm -rf \"$d\"\n"
    "for f in " FOLDER_PREFIX "*/keeper.pid; do read p <\"$f\" && read b <\"${f%/*}/boot\" &&"
    " [ \"$b\" = \"$boot\" ] && [ -e /proc/$p/exe ] && exit 0; done\n"
    "for f in " PROPERTIES "/*; do n=${f##*/}; read v <\"$f\" || continue\n"
    " [ \"$(getprop \"$n\")\" = \"$v\" ] && continue\n"
    " [ \"$n=$v\" = persist.traced.enable= ] && setprop \"$n\" 0; setprop \"$n\" \"$v\"; done\n"
    "rm -rf " PROPERTIES "; true";

static char *name_folder(void) {
    uint8_t token[TOKEN_BYTES];
    if (getrandom(token, sizeof token, 0) != sizeof token)
        memcpy(token, &(int64_t){clock_now_ns()}, sizeof token);
    struct buffer name = {0};
    buffer_append_text(&name, FOLDER_PREFIX);
    text_append_hex(&name, token, sizeof token);
    return buffer_take_text(&name);
}

bool phone_move_in(struct phone *phone, int64_t limit_ns, struct error *error) {
    phone->folder = name_folder();
    recorder_set_note(phone->recorder, FOLDER_NOTE, phone->folder);
    phone->boot_id = phone_ask(
        phone, error, "mkdir -p -m 700 \"$d\" && echo \"$boot\" >\"$d/boot\" && echo \"$boot\"");
    if (!phone->boot_id)
        return phone_check_storage(phone, "/data/local/tmp", error) &&
               error_prefix(error, "cannot make a folder in /data/local/tmp");
    recorder_set_note(phone->recorder, BOOT_NOTE, phone->boot_id);
    char *keeper = memory_format("run keeper sleep %" PRId64 " || exit\n"
                                 "true >\"$d/stop\"; halt perfetto; halt simpleperf\n"
                                 "run keeper sleep %d || exit\n%s",
                                 limit_ns / NS_PER_SECOND + STOPPING_SECONDS, KEPT_SECONDS, clean);
    bool ok = phone_start_job(phone, "keeper", keeper, error);
    free(keeper);
    return ok;
}

bool phone_resume(struct phone *phone) {
    char *folder = recorder_note(phone->recorder, FOLDER_NOTE);
    /* The name goes into scripts that delete it, and a state file can come from anyone. */
    const char *token =
        folder && text_starts_with(folder, FOLDER_PREFIX) ? folder + strlen(FOLDER_PREFIX) : "";
    if (!*token || token[strspn(token, "0123456789abcdef")]) {
        free(folder);
        return false;
    }
    phone->folder = folder;
    phone->boot_id = recorder_note(phone->recorder, BOOT_NOTE);
    return true;
}

bool phone_keep_property(struct phone *phone, const char *name, struct error *error) {
    return phone_do(phone, error,
                    "n=%s; f=" PROPERTIES "/$n; mkdir -p -m 700 " PROPERTIES "\n"
                    "v=$(getprop $n); [ -s \"$f\" ] || echo \"$v\" >\"$f\"",
                    name);
}

bool phone_move_out(struct phone *phone, struct error *error) {
    if (phone->folder && !phone_do(phone, error, "%s", clean))
        return false;
    recorder_set_note(phone->recorder, BOOT_NOTE, NULL);
    recorder_set_note(phone->recorder, FOLDER_NOTE, NULL);
    return true;
}

void phone_free(struct phone *phone) {
    device_close(phone->device);
    free(phone->folder);
    free(phone->boot_id);
}
