#include "capture/agent/attach.h"

#ifdef __x86_64__

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include "agent/protocol.h"
#include "base/clock.h"
#include "capture/agent/programs.h"
#include "capture/agent/survey.h"
#include "capture/local/proc.h"

#define PATIENCE_SECONDS 3

struct attachment {
    pid_t pid;
    const char *library, *settings;
    struct survey *survey;
    uint64_t open, find, errno_location;
};

static bool explain_result(uint64_t result, struct error *error) {
    switch ((enum agent_attach_result)(uint32_t)result) {
    case AGENT_ATTACHED:
        return true;
    case AGENT_IS_BUSY:
        return error_set(error, "another stacktop is recording it through the agent");
    default:
        return error_set(error, "the agent in it cannot reach stacktop, perhaps because it is in a "
                                "sandbox or another network namespace");
    }
}

static bool start_agent(const struct attachment *attachment, struct tracee_calls *calls,
                        struct error *error) {
    uint64_t library = tracee_push_text(calls, attachment->library);
    uint64_t name = tracee_push_text(calls, AGENT_ATTACH);
    uint64_t settings = tracee_push_text(calls, attachment->settings);
    if (!library || !name || !settings)
        return error_from_errno(error, "its stack cannot be written");
    uint64_t handle = 0, entry = 0, result = 0;
    if (!tracee_call(calls, attachment->open, library, RTLD_NOW, &handle, error) ||
        (handle && !tracee_call(calls, attachment->find, handle, name, &entry, error)))
        return false;
    if (!entry)
        return error_set(error,
                         "it cannot load %s, which must be readable by its user and in its "
                         "mount namespace",
                         attachment->library);
    return tracee_call(calls, entry, settings, 0, &result, error) && explain_result(result, error);
}

static bool load_on(const struct attachment *attachment, struct tracee *tracee,
                    struct error *error) {
    struct tracee_calls calls;
    if (!tracee_begin_calls(&calls, tracee, survey_find_function(attachment->survey, "getpid"),
                            error))
        return false;
    uint64_t errno_address;
    bool is_loaded = tracee_call(&calls, attachment->errno_location, 0, 0, &errno_address, error);
    if (is_loaded) {
        int saved_errno;
        size_t size = tracee_read(tracee, errno_address, &saved_errno, sizeof saved_errno);
        is_loaded = start_agent(attachment, &calls, error);
        tracee_write(tracee, errno_address, &saved_errno, size);
    }
    tracee_end_calls(&calls);
    return is_loaded;
}

/* A call cannot be abandoned half-way, so none is begun that might wait for the loader for ever. */
static bool is_loader_busy(const struct attachment *attachment, const vector_pid *tids,
                           pid_t held) {
    bool is_busy = false;
    for (size_t i = 0; !is_busy && i < tids->count; i++) {
        struct tracee other;
        enum tracee_hold hold =
            tids->items[i] == held ? TRACEE_ELUSIVE : tracee_hold(&other, tids->items[i]);
        is_busy = hold == TRACEE_STUCK;
        if (hold == TRACEE_HELD) {
            is_busy = survey_judge(attachment->survey, &other) == THREAD_IS_IN_LOADER;
            tracee_release(&other);
        }
    }
    return is_busy;
}

/* Returns TRACEE_HELD with a thread that is safe, and TRACEE_ELUSIVE when none is just now. */
static enum tracee_hold hold_safe_thread(const struct attachment *attachment,
                                         const vector_pid *tids, struct tracee *tracee) {
    size_t forbidden_count = 0;
    vector_each (tid, tids) {
        enum tracee_hold hold = tracee_hold(tracee, *tid);
        forbidden_count += hold == TRACEE_FORBIDDEN;
        if (hold == TRACEE_STUCK)
            return hold;
        if (hold != TRACEE_HELD)
            continue;
        bool is_safe = survey_judge(attachment->survey, tracee) == THREAD_IS_SAFE;
        if (is_safe && !is_loader_busy(attachment, tids, *tid))
            return hold;
        tracee_release(tracee);
        if (is_safe)
            break;
    }
    return forbidden_count == tids->count ? TRACEE_FORBIDDEN : TRACEE_ELUSIVE;
}

static bool await_safe_thread(const struct attachment *attachment, struct tracee *tracee,
                              struct error *error) {
    int64_t deadline_ns = clock_now_ns() + PATIENCE_SECONDS * NS_PER_SECOND;
    enum tracee_hold hold = TRACEE_ELUSIVE;
    while (hold == TRACEE_ELUSIVE && clock_now_ns() < deadline_ns) {
        vector_pid tids = {0};
        proc_list_threads(attachment->pid, &tids);
        if (!tids.count)
            return error_set(error, "it has ended");
        hold = hold_safe_thread(attachment, &tids, tracee);
        vector_free(&tids);
        if (hold == TRACEE_ELUSIVE)
            usleep(1000);
    }
    if (hold == TRACEE_FORBIDDEN && proc_kernel_setting("yama/ptrace_scope", 0) > 0)
        return error_set(error, "ptrace is not permitted; with kernel.yama.ptrace_scope above 0 it "
                                "takes root or CAP_SYS_PTRACE");
    if (hold == TRACEE_FORBIDDEN)
        return error_set(error, "ptrace is not permitted; it belongs to another user, a debugger "
                                "is attached, or this container forbids it");
    return hold == TRACEE_HELD ||
           error_set(error,
                     "in %d seconds no thread came to a point where it surely holds no allocator "
                     "or loader lock, so it was left alone",
                     PATIENCE_SECONDS);
}

static bool check_program(pid_t pid, struct error *error) {
    char *path = memory_format("/proc/%d/exe", pid);
    const char *obstacle = programs_find_obstacle(path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (!obstacle && fd >= 0 && programs_find_export(fd, "malloc"))
        obstacle = "has malloc built in, so its allocations would bypass the agent";
    if (fd >= 0)
        close(fd);
    free(path);
    return !obstacle || error_set(error, "it %s", obstacle);
}

static uint64_t find_either(const struct survey *survey, const char *name, const char *older) {
    uint64_t address = survey_find_function(survey, name);
    return address ? address : survey_find_function(survey, older);
}

bool attach_load_agent(pid_t pid, const char *library, const char *settings, struct error *error) {
    struct survey *survey = check_program(pid, error) ? survey_create(pid, error) : NULL;
    if (!survey)
        return false;
    struct attachment attachment = {
        pid,
        library,
        settings,
        survey,
        .open = find_either(survey, "dlopen", "__libc_dlopen_mode"),
        .find = find_either(survey, "dlsym", "__libc_dlsym"),
        .errno_location = survey_find_function(survey, "__errno_location"),
    };
    struct tracee tracee;
    bool is_loaded = attachment.open && attachment.find && attachment.errno_location
                         ? await_safe_thread(&attachment, &tracee, error)
                         : error_set(error, "its C library cannot load libraries");
    if (is_loaded) {
        is_loaded = load_on(&attachment, &tracee, error);
        tracee_release(&tracee);
    }
    survey_free(survey);
    return is_loaded;
}

#else

bool attach_load_agent(pid_t pid, const char *library, const char *settings, struct error *error) {
    return error_set(error, "attaching works only on x86-64");
}

#endif
