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

enum {
    GMON_LIMIT_BYTES = 1 << 30,
    POLL_MS = 20,
    POLLS_BEFORE_SIGNAL = 10, /* Ctrl-C has reached the program already */
    POLLS_FOR_EXIT = 250,
};

struct gprof {
    struct recorder *recorder;
    char *folder, *path;
};

bool gprof_refuse_missing(const char *program, struct error *error) {
    return error_set(error,
                     "%s wrote no gmon.out. It must be compiled and linked with -pg, and end by "
                     "exit() or by returning from main; with android-ndk-profiler it must call "
                     "moncleanup()",
                     program);
}

static bool is_wanted(const struct recorder *recorder) {
    const struct capture_options *options = recorder_options(recorder);
    return options->gprof && (!options->device || strcmp(options->device, "local") == 0);
}

static void close_gprof(void *self) {
    struct gprof *gprof = self;
    DIR *folder = opendir(gprof->folder);
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
    rmdir(gprof->folder);
    free(gprof->folder);
    free(gprof->path);
    free(gprof);
}

/* A folder of its own keeps the user's gmon.out, and any other run's, out of it. */
static void *open_gprof(struct recorder *recorder, struct error *error) {
    const char *temporary = getenv("TMPDIR");
    char *folder =
        memory_format("%s/stacktop-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(folder)) {
        error_from_errno(error, "cannot make %s", folder);
        free(folder);
        return NULL;
    }
    struct gprof *gprof = memory_zeroed(1, sizeof *gprof);
    *gprof = (struct gprof){recorder, folder, memory_format("%s/gmon.out", folder)};
    char frequency[24];
    snprintf(frequency, sizeof frequency, "%" PRId64,
             gprof_frequency_hz(recorder_options(recorder)));
    recorder_set_environment(recorder, "CPUPROFILE", gprof->path);
    recorder_set_environment(recorder, "CPUPROFILE_FREQUENCY", frequency);
    recorder_set_environment(recorder, "GMON_OUT_PREFIX", gprof->path);
    return gprof;
}

/* glibc writes one file a process. The program's own comes first, and a child's when the program
 * was only a script. The caller frees the result. */
static char *find_gmon(const struct gprof *gprof, pid_t pid) {
    char *path = memory_format("%s.%d", gprof->path, (int)pid);
    if (access(path, F_OK) == 0)
        return path;
    free(path);
    path = NULL;
    DIR *folder = opendir(gprof->folder);
    for (struct dirent *entry; folder && !path && (entry = readdir(folder));)
        if (text_starts_with(entry->d_name, "gmon.out"))
            path = memory_format("%s/%s", gprof->folder, entry->d_name);
    if (folder)
        closedir(folder);
    return path;
}

/* A program that handles its signal by calling exit() still writes a gmon.out. */
static void await_exit(const struct gprof *gprof, pid_t pid) {
    for (int poll = 0; poll < POLLS_FOR_EXIT; poll++) {
        siginfo_t child = {0};
        if (waitid(P_PID, (id_t)pid, &child, WEXITED | WNOHANG | WNOWAIT) != 0 || child.si_pid)
            return;
        if (poll == POLLS_BEFORE_SIGNAL && recorder_should_end_program(gprof->recorder))
            kill(pid, SIGTERM);
        usleep(POLL_MS * 1000);
    }
}

static bool run_gprof(void *self, struct error *error) {
    struct gprof *gprof = self;
    recorder_wait_for_stop(gprof->recorder, -1);
    size_t count;
    pid_t pid = *recorder_target_pids(gprof->recorder, &count);
    await_exit(gprof, pid);
    char *path = find_gmon(gprof, pid);
    if (!path)
        return gprof_refuse_missing(recorder_options(gprof->recorder)->command.items[0], error);
    struct buffer content = {0};
    bool ok = file_read_all(path, GMON_LIMIT_BYTES, &content, error);
    if (ok)
        recorder_append_foreign(gprof->recorder, content.bytes, content.size);
    buffer_free(&content);
    free(path);
    return ok;
}

const struct backend gprof_backend = {
    .name = "gprof",
    .is_wanted = is_wanted,
    .open = open_gprof,
    .run = run_gprof,
    .close = close_gprof,
};
