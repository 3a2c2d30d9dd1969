#include "loader/session.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/thread.h"
#include "loader/follow.h"
#include "loader/namer.h"
#include "loader/settings.h"

enum {
    MOST_INPUTS = 2,
    FOLLOW_PERIOD_MS = 40
};

static const struct option_row rows[] = {
    {"symbols", "PATH", "A folder, ELF file or APK to find names in (repeats).", option_add_text,
     offsetof(struct load_options, symbol_paths)},
    {"mapping", "FILE", "An R8 or ProGuard mapping for Java names.", option_set_text,
     offsetof(struct load_options, mapping_path)},
    {"gmon-rate", "HZ", "The sampling rate of a gmon.out that states a wrong one.",
     option_set_count, offsetof(struct load_options, gmon_rate_hz)},
};

const struct option_table load_option_table = {"Symbols", rows, COUNT_OF(rows)};

struct input {
    struct follow follow;
    struct namer namer;
    struct session *session;
    struct error error;
};

struct session {
    struct input inputs[MOST_INPUTS];
    size_t input_count;
    struct analysis *analysis;
    vector_text symbol_paths;
    struct buffer scratch;
    int named_fd;
    uint64_t version;
    const struct error *failure;
    bool (*pause)(void *owner);
    void *owner;
};

static bool pause_reading(void *context, uint64_t done_bytes, uint64_t total_bytes) {
    struct input *input = context;
    struct session *session = input->session;
    if (!session->pause)
        return true;
    if (total_bytes) {
        input->follow.done_bytes = done_bytes;
        input->follow.total_bytes = total_bytes;
    }
    session->version++;
    namer_step(&input->namer, true);
    return session->pause(session->owner);
}

static bool add_input(struct session *session, const char *path, const struct load_options *options,
                      struct error *error) {
    struct input *input = &session->inputs[session->input_count++];
    input->session = session;
    if (!follow_open(&input->follow, path, options, error))
        return false;
    input->follow.context.pause = pause_reading;
    input->follow.context.owner = input;
    return namer_open(&input->namer, input->follow.profile, options, session->named_fd, error);
}

static bool add_standing_paths(vector_text *paths, struct error *error) {
    struct settings settings;
    bool is_read = settings_read(&settings, error);
    /* A standing folder may be absent today, such as a build tree that was cleaned. */
    vector_each (place, &settings.symbol_paths)
        if (access(*place, F_OK) == 0)
            vector_push(paths, memory_text(*place));
    settings_free(&settings);
    return is_read;
}

struct session *session_open(const char *path, const char *before_path,
                             const struct load_options *options, struct error *error) {
    struct session *session = memory_zeroed(1, sizeof *session);
    session->named_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    vector_each (place, &options->symbol_paths)
        vector_push(&session->symbol_paths, memory_text(*place));
    bool is_open = add_standing_paths(&session->symbol_paths, error);
    struct load_options whole = *options;
    whole.symbol_paths = session->symbol_paths;
    if (!is_open || !add_input(session, path, &whole, error) ||
        (before_path && !add_input(session, before_path, &whole, error))) {
        session_close(session);
        return NULL;
    }
    session->analysis =
        analysis_create(session->inputs[0].follow.profile, session->inputs[1].follow.profile);
    return session;
}

void session_close(struct session *session) {
    if (!session)
        return;
    analysis_free(session->analysis);
    for (size_t i = 0; i < session->input_count; i++) {
        namer_close(&session->inputs[i].namer);
        follow_close(&session->inputs[i].follow);
    }
    vector_free_texts(&session->symbol_paths);
    buffer_free(&session->scratch);
    close(session->named_fd);
    free(session);
}

struct analysis *session_analysis(const struct session *session) {
    return session->analysis;
}

const char *session_path(const struct session *session) {
    return session->inputs[0].follow.path;
}

const char *session_before_path(const struct session *session) {
    return session->inputs[1].follow.path;
}

const vector_text *session_symbol_paths(const struct session *session) {
    return &session->symbol_paths;
}

struct load_status session_status(const struct session *session) {
    struct load_status status = {LOAD_DONE, .version = session->version};
    for (const struct input *input = session->inputs;
         input < session->inputs + session->input_count; input++) {
        if (!input->follow.is_finished)
            status.phase = MIN(status.phase, input->follow.is_live ? LOAD_LIVE : LOAD_READING);
        status.is_naming |= input->namer.batch != NULL;
        status.done_bytes += input->follow.done_bytes;
        status.total_bytes += input->follow.total_bytes;
    }
    if (session->failure) {
        status.phase = LOAD_FAILED;
        status.error = *session->failure;
    }
    return status;
}

/* Returns NULL, or the input's error. */
static void *load_input(void *context) {
    struct input *input = context;
    struct buffer scratch = {0};
    enum follow_result result;
    while ((result = follow_step(&input->follow, &scratch, true, &input->error)) == FOLLOW_READ)
        continue;
    buffer_free(&scratch);
    if (result == FOLLOW_FAILED)
        return &input->error;
    namer_finish(&input->namer);
    return NULL;
}

bool session_load(struct session *session, struct error *error) {
    /* The sides of a difference share nothing until they are queried, so they load at once. */
    pthread_t thread;
    bool has_second = session->input_count > 1;
    bool is_parallel = has_second && thread_start(&thread, load_input, &session->inputs[1], NULL);
    void *failure = load_input(&session->inputs[0]), *second_failure = NULL;
    if (is_parallel)
        pthread_join(thread, &second_failure);
    else if (has_second)
        second_failure = load_input(&session->inputs[1]);
    session->failure = second_failure ? second_failure : failure;
    session->version++;
    return !session->failure || error_set(error, "%s", session->failure->message);
}

bool session_step(struct session *session, bool (*pause)(void *owner), void *owner) {
    session->pause = pause;
    session->owner = owner;
    eventfd_read(session->named_fd, &(eventfd_t){0});
    bool has_more = false;
    for (struct input *input = session->inputs; input < session->inputs + session->input_count;
         input++) {
        enum follow_result result =
            session->failure ? FOLLOW_IDLE
                             : follow_step(&input->follow, &session->scratch, false, &input->error);
        if (result == FOLLOW_FAILED)
            session->failure = &input->error;
        bool was_named = namer_step(&input->namer, result == FOLLOW_READ);
        session->version += was_named || result != FOLLOW_IDLE;
        has_more |= result == FOLLOW_READ;
    }
    return has_more;
}

void session_wait(struct session *session, int wake_fd) {
    struct pollfd watched[2 + MOST_INPUTS] = {{wake_fd, POLLIN}, {session->named_fd, POLLIN}};
    nfds_t count = 2;
    int timeout_ms = -1;
    for (size_t i = 0; i < session->input_count && !session->failure; i++) {
        const struct follow *follow = &session->inputs[i].follow;
        if (!follow->is_finished && follow->is_file)
            timeout_ms = FOLLOW_PERIOD_MS;
        else if (!follow->is_finished)
            watched[count++] = (struct pollfd){follow->fd, POLLIN};
    }
    poll(watched, count, timeout_ms);
}

bool session_add_symbols(struct session *session, const char *path, struct error *error) {
    for (size_t i = 0; i < session->input_count; i++)
        if (!namer_add_path(&session->inputs[i].namer, path, error))
            return false;
    vector_push(&session->symbol_paths, memory_text(path));
    session->version++;
    return true;
}
