/* The backend that runs a -pg program on this machine, and keeps its gmon.out. */
#include "capture/gprof.h"

#include <dirent.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/backend.h"
#include "capture/local/proc.h"

#define FOLDER_PREFIX "stacktop-"
#define FOLDER_NOTE "gprof-folder"
#define PROGRAM_NOTE "gprof-program" /* PID START_TICKS NAME */

enum {
    GMON_LIMIT_BYTES = 1 << 30,
    POLL_MS = 20,
    POLLS_BEFORE_SIGNAL = 10, /* Ctrl-C has reached the program already */
    POLLS_FOR_EXIT = 250,
};

struct gprof {
    struct recorder *recorder;
    char *folder;
    bool is_left; /* for a recovery, because the program outlives the capture */
};

bool gprof_refuse_missing(const char *program, struct error *error) {
    return error_set(error,
                     "%s wrote no gmon.out. It must be compiled and linked with -pg, and end by "
                     "exit() or by returning from main; with android-ndk-profiler it must call "
                     "moncleanup()",
                     program);
}

bool gprof_refuse_running(const char *program, struct error *error) {
    return error_set(error,
                     "%s is still running, and writes its gmon.out when it ends. After that, "
                     "'stacktop stop FILE' fetches it",
                     program);
}

static bool is_wanted(const struct recorder *recorder) {
    const struct capture_options *options = recorder_options(recorder);
    return options->gprof && (!options->device || strcmp(options->device, "local") == 0);
}

/* NULL when there is none. The caller frees the path. */
static char *find_any_gmon(const char *folder) {
    char *path = NULL;
    DIR *entries = opendir(folder);
    for (struct dirent *entry; entries && !path && (entry = readdir(entries));)
        if (text_starts_with(entry->d_name, "gmon.out"))
            path = memory_format("%s/%s", folder, entry->d_name);
    if (entries)
        closedir(entries);
    return path;
}

static void clear_up(struct recorder *recorder, const char *folder) {
    for (bool is_removed = true; is_removed;) {
        char *path = find_any_gmon(folder);
        is_removed = path && unlink(path) == 0;
        free(path);
    }
    rmdir(folder);
    recorder_set_note(recorder, PROGRAM_NOTE, NULL);
    recorder_set_note(recorder, FOLDER_NOTE, NULL);
}

static void close_gprof(void *self) {
    struct gprof *gprof = self;
    if (!gprof->is_left)
        clear_up(gprof->recorder, gprof->folder);
    free(gprof->folder);
    free(gprof);
}

/* A folder of its own keeps the user's gmon.out, and any other run's, out of it. */
static void *open_gprof(struct recorder *recorder, struct error *error) {
    const char *temporary = getenv("TMPDIR");
    char *folder =
        memory_format("%s/" FOLDER_PREFIX "XXXXXX", temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(folder)) {
        error_from_errno(error, "cannot make %s", folder);
        free(folder);
        return NULL;
    }
    struct gprof *gprof = memory_zeroed(1, sizeof *gprof);
    *gprof = (struct gprof){recorder, folder};
    recorder_set_note(recorder, FOLDER_NOTE, folder);
    char *path = memory_format("%s/gmon.out", folder);
    char frequency[24];
    snprintf(frequency, sizeof frequency, "%" PRId64,
             gprof_frequency_hz(recorder_options(recorder)));
    recorder_set_environment(recorder, "CPUPROFILE", path);
    recorder_set_environment(recorder, "CPUPROFILE_FREQUENCY", frequency);
    recorder_set_environment(recorder, "GMON_OUT_PREFIX", path);
    free(path);
    return gprof;
}

static pid_t program_pid(const struct gprof *gprof) {
    size_t count;
    return *recorder_target_pids(gprof->recorder, &count);
}

static const char *program_name(const struct gprof *gprof) {
    return recorder_options(gprof->recorder)->command.items[0];
}

static bool note_program(void *self, struct error *error) {
    struct gprof *gprof = self;
    struct proc_status status = {0};
    proc_read_status(program_pid(gprof), &status);
    char *note = memory_format("%d %" PRIu64 " %s", (int)program_pid(gprof), status.start_ticks,
                               program_name(gprof));
    recorder_set_note(gprof->recorder, PROGRAM_NOTE, note);
    free(note);
    return true;
}

/* glibc writes one file a process. The program's own comes first, and a child's when the program
 * was only a script. The caller frees the result. */
static char *find_gmon(const char *folder, pid_t pid) {
    char *path = memory_format("%s/gmon.out.%d", folder, (int)pid);
    if (access(path, F_OK) == 0)
        return path;
    free(path);
    return find_any_gmon(folder);
}

/* Frees `path`. */
static bool keep_gmon(struct recorder *recorder, char *path, struct error *error) {
    struct buffer content = {0};
    bool ok = file_read_all(path, GMON_LIMIT_BYTES, &content, error) &&
              (recorder_append_foreign(recorder, content.bytes, content.size) ||
               error_set(error, "cannot write the capture"));
    buffer_free(&content);
    free(path);
    return ok;
}

/* A program that handles its signal by calling exit() still writes a gmon.out. */
static bool await_exit(const struct gprof *gprof, pid_t pid) {
    for (int poll = 0; poll < POLLS_FOR_EXIT; poll++) {
        siginfo_t child = {0};
        if (waitid(P_PID, (id_t)pid, &child, WEXITED | WNOHANG | WNOWAIT) != 0 || child.si_pid)
            return true;
        if (poll == POLLS_BEFORE_SIGNAL && !recorder_should_end_program(gprof->recorder))
            break;
        if (poll == POLLS_BEFORE_SIGNAL)
            kill(pid, SIGTERM);
        usleep(POLL_MS * 1000);
    }
    return false;
}

static bool run_gprof(void *self, struct error *error) {
    struct gprof *gprof = self;
    recorder_wait_for_stop(gprof->recorder, -1);
    gprof->is_left =
        !await_exit(gprof, program_pid(gprof)) && !recorder_should_end_program(gprof->recorder);
    if (gprof->is_left)
        return gprof_refuse_running(program_name(gprof), error);
    char *path = find_gmon(gprof->folder, program_pid(gprof));
    return path ? keep_gmon(gprof->recorder, path, error)
                : gprof_refuse_missing(program_name(gprof), error);
}

static bool recover_program(struct recorder *recorder, const char *folder, char *note,
                            struct error *error) {
    pid_t pid = (pid_t)strtol(note, &note, 10);
    uint64_t start_ticks = strtoull(note, &note, 10);
    const char *name = note + strspn(note, " ");
    struct proc_status status;
    if (proc_read_status(pid, &status) && status.start_ticks == start_ticks)
        return gprof_refuse_running(name, error);
    char *path = find_gmon(folder, pid);
    struct error missing;
    if (!path && !gprof_refuse_missing(name, &missing))
        recorder_say(recorder, "%s", missing.message);
    return !path || keep_gmon(recorder, path, error);
}

static bool recover(struct recorder *recorder, struct error *error) {
    char *folder = recorder_note(recorder, FOLDER_NOTE);
    char *program = recorder_note(recorder, PROGRAM_NOTE);
    /* Files there are deleted, and a state file can come from anyone. */
    bool is_ours = folder && text_starts_with(text_base_name(folder), FOLDER_PREFIX);
    bool ok = !is_ours || !program || recover_program(recorder, folder, program, error);
    if (is_ours && ok)
        clear_up(recorder, folder);
    free(folder);
    free(program);
    return ok;
}

const struct backend gprof_backend = {
    .name = "gprof",
    .is_wanted = is_wanted,
    .open = open_gprof,
    .attach = note_program,
    .run = run_gprof,
    .close = close_gprof,
    .recover = recover,
};
