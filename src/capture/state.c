#include "capture/state.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/numbers.h"

static const char *const phase_names[] = {
    [PHASE_STARTING] = "starting",
    [PHASE_RECORDING] = "recording",
    [PHASE_RECONNECTING] = "reconnecting",
    [PHASE_STOPPING] = "stopping",
    [PHASE_ENDED] = "ended",
};

const char *capture_phase_name(enum capture_phase phase) {
    return phase_names[phase];
}

/* Beside the real file, so that every link to a capture finds the same state. */
static char *state_path(const char *path) {
    char *real = realpath(path, NULL);
    char *result = memory_format("%s.state", real ? real : path);
    free(real);
    return result;
}

static bool is_locked(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool is_held = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(fd);
    return is_held;
}

enum capture_condition capture_condition(const char *path) {
    /* Opening a named pipe would disturb its writer. */
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return CAPTURE_FINISHED;
    if (is_locked(path))
        return CAPTURE_LIVE;
    struct capture_state state;
    if (!capture_state_read(path, &state, NULL))
        return CAPTURE_FINISHED;
    capture_state_free(&state);
    /* A recorder may have started since the first look. */
    return is_locked(path) ? CAPTURE_LIVE : CAPTURE_ABANDONED;
}

static const char *text_of(const cJSON *object, const char *key) {
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return text ? text : "";
}

static int64_t number_of(const cJSON *object, const char *key) {
    double value = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return MAX(round_to_integer(value), 0);
}

static bool take_state(const cJSON *root, struct capture_state *state) {
    size_t phase = 0;
    while (phase < COUNT_OF(phase_names) && strcmp(phase_names[phase], text_of(root, "phase")) != 0)
        phase++;
    int64_t pid = number_of(root, "pid");
    if (phase == COUNT_OF(phase_names) || pid < 1 || pid > INT32_MAX)
        return false;
    *state = (struct capture_state){
        .pid = (pid_t)pid,
        .phase = (enum capture_phase)phase,
        .reason = memory_text(text_of(root, "reason")),
        .device = memory_text(text_of(root, "device")),
        .started_unix_ns = number_of(root, "started_unix_ns"),
        .file_size = (uint64_t)number_of(root, "file_size"),
        .stream_size = (uint64_t)number_of(root, "stream_size"),
    };
    const cJSON *notes = cJSON_GetObjectItemCaseSensitive(root, "notes");
    for (const cJSON *note = cJSON_IsObject(notes) ? notes->child : NULL; note; note = note->next)
        capture_state_set_note(state, note->string, cJSON_GetStringValue(note));
    return true;
}

/* A state names a process to signal and things to undo on a device, so only the owner of the
 * capture may have written it. */
static bool check_owner(const char *path, const char *name, struct error *error) {
    struct stat capture, state;
    if (stat(name, &state) != 0)
        return error_from_errno(error, "%s", name);
    if (!S_ISREG(state.st_mode) ||
        (stat(path, &capture) == 0 && state.st_uid != capture.st_uid && state.st_uid != geteuid()))
        return error_set(error, "%s was not written by the recorder of %s", name, path);
    return true;
}

bool capture_state_read(const char *path, struct capture_state *state, struct error *error) {
    *state = (struct capture_state){0};
    char *name = state_path(path);
    cJSON *root = check_owner(path, name, error) ? json_read_file(name, error) : NULL;
    bool is_read =
        root && (take_state(root, state) || error_set(error, "%s is not a recorder's state", name));
    cJSON_Delete(root);
    free(name);
    return is_read;
}

bool capture_state_write(const char *path, const struct capture_state *state, struct error *error) {
    char *name = state_path(path);
    struct file_draft draft;
    bool is_open = file_draft_open(&draft, name, error);
    free(name);
    if (!is_open)
        return false;
    cJSON *root = memory_check(cJSON_CreateObject());
    json_add_integer(root, "pid", state->pid);
    json_add_text(root, "phase", phase_names[state->phase]);
    json_add_text(root, "reason", state->reason ? state->reason : "");
    json_add_text(root, "device", state->device ? state->device : "");
    json_add_integer(root, "started_unix_ns", state->started_unix_ns);
    json_add_integer(root, "file_size", (int64_t)state->file_size);
    json_add_integer(root, "stream_size", (int64_t)state->stream_size);
    cJSON *notes = json_add_object(root, "notes");
    vector_each (note, &state->notes)
        json_add_text(notes, note->key, note->value);
    json_write(draft.stream, root);
    return file_draft_commit(&draft, error);
}

void capture_state_remove(const char *path) {
    char *name = state_path(path);
    unlink(name);
    free(name);
}

void capture_state_free(struct capture_state *state) {
    vector_each (note, &state->notes) {
        free(note->key);
        free(note->value);
    }
    vector_free(&state->notes);
    free(state->reason);
    free(state->device);
    *state = (struct capture_state){0};
}

const char *capture_state_note(const struct capture_state *state, const char *key) {
    vector_each (note, &state->notes)
        if (strcmp(note->key, key) == 0)
            return note->value;
    return NULL;
}

void capture_state_set_note(struct capture_state *state, const char *key, const char *value) {
    size_t kept = 0;
    vector_each (note, &state->notes) {
        if (strcmp(note->key, key) != 0) {
            state->notes.items[kept++] = *note;
        } else {
            free(note->key);
            free(note->value);
        }
    }
    state->notes.count = kept;
    if (value)
        vector_push(&state->notes, (struct capture_note){memory_text(key), memory_text(value)});
}

/* The pid in a state can be stale, or from another pid namespace. */
static bool holds_file(pid_t pid, const char *path) {
    struct stat wanted, held;
    char *pattern = memory_format("/proc/%d/fd/*", pid);
    glob_t links = {0};
    bool holds = false;
    if (stat(path, &wanted) == 0 && glob(pattern, GLOB_NOSORT, NULL, &links) == 0)
        for (size_t i = 0; !holds && i < links.gl_pathc; i++)
            holds = stat(links.gl_pathv[i], &held) == 0 && held.st_dev == wanted.st_dev &&
                    held.st_ino == wanted.st_ino;
    globfree(&links);
    free(pattern);
    return holds;
}

bool capture_request_stop(const char *path, struct error *error) {
    struct capture_state state;
    bool is_sent = capture_state_read(path, &state, error);
    if (is_sent && !holds_file(state.pid, path))
        is_sent = error_set(error,
                            "%s is being recorded by another user, or in another container. "
                            "Stop it from there.",
                            path);
    else if (is_sent && kill(state.pid, SIGTERM) != 0)
        is_sent = error_from_errno(error, "cannot stop the recorder of %s", path);
    capture_state_free(&state);
    return is_sent || capture_condition(path) != CAPTURE_LIVE;
}
