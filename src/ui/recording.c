#include "ui/recording.h"

#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "capture/state.h"

static void set_note(struct recording_status *recording, enum capture_phase phase,
                     const char *reason) {
    free(recording->note);
    recording->note = *reason ? memory_text(reason) : NULL;
    recording->phase = phase;
    recording->is_running = phase != PHASE_ENDED;
}

static void poll_own_recorder(struct browser *browser) {
    struct recording_status *recording = &browser->recording;
    struct launch_status status = capture_launch_poll(browser->source->launch);
    recording->has_failed = status.phase == PHASE_ENDED && status.has_failed;
    set_note(recording, status.phase,
             status.phase == PHASE_ENDED ? status.messages : status.reason);
    if (status.phase == PHASE_RECORDING && !recording->started_unix_ns)
        recording->started_unix_ns = clock_read_ns(CLOCK_REALTIME);
}

static void poll_other_recorder(struct browser *browser) {
    const char *path = browser->source->path;
    struct capture_state state = {0};
    if (strcmp(path, "-") != 0 && capture_condition(path) == CAPTURE_LIVE &&
        capture_state_read(path, &state, NULL)) {
        set_note(&browser->recording, state.phase, state.reason);
        browser->recording.started_unix_ns = state.started_unix_ns;
    } else {
        set_note(&browser->recording, PHASE_ENDED, "");
    }
    capture_state_free(&state);
}

void recording_update(struct browser *browser) {
    struct recording_status *recording = &browser->recording;
    int64_t now_ns = clock_now_ns();
    if (recording->checked_ns && (!recording->is_running || now_ns - recording->checked_ns <
                                                                RECORDING_POLL_MS * NS_PER_MS / 2))
        return;
    recording->checked_ns = now_ns;
    (browser->source->launch ? poll_own_recorder : poll_other_recorder)(browser);
    char *output_path = capture_output_path(browser->source->path);
    struct stat status;
    bool exists = stat(output_path, &status) == 0 && S_ISREG(status.st_mode);
    recording->output_bytes = exists ? status.st_size : 0;
    free(output_path);
}

const struct finding *recording_find_retry(const struct browser *browser,
                                           struct capture_options *options, struct error *change) {
    if (!browser->source->options || !browser->summary)
        return NULL;
    vector_each (finding, &browser->summary->health) {
        struct capture_options trial = {0};
        capture_options_copy(&trial, browser->source->options);
        char *improvement = capture_options_improve(options ? options : &trial, finding);
        capture_options_free(&trial);
        if (improvement) {
            error_set(change, "%s", improvement);
            free(improvement);
            return finding;
        }
    }
    return NULL;
}

static bool is_running(const void *target) {
    return ((const struct browser *)target)->recording.is_running;
}

static bool is_own(const void *target) {
    return ((const struct browser *)target)->source->launch;
}

static void end_capture(void *target, int which) {
    struct browser *browser = target;
    struct error error;
    if (is_own(browser))
        capture_launch_stop(browser->source->launch);
    else if (!capture_request_stop(browser->source->path, &error))
        browser_say(browser, ROLE_ERROR, "%s", error.message);
}

static void detach(void *target, int which) {
    browser_end(target, UI_DETACH);
}

static void retry(void *target, int which) {
    struct browser *browser = target;
    recording_find_retry(browser, browser->source->options, NULL);
    browser_end(browser, UI_RETRY);
}

static bool can_freeze(const void *target) {
    const struct browser *browser = target;
    return browser->is_frozen || browser_is_live(browser);
}

static void freeze(void *target, int which) {
    struct browser *browser = target;
    browser->is_frozen = !browser->is_frozen;
}

static const struct action rows[] = {
    {"z", "freeze the screen while the capture goes on, or thaw it", "freeze", freeze, can_freeze},
    {"E", "end the capture, and stay to browse it", "end", end_capture, is_running},
    {"&", "detach: leave, with the capture still running", NULL, detach, is_running},
    {"R", "capture again, with better options if a finding has some", NULL, retry, is_own},
};

const struct action_table recording_actions = {"While capturing", rows, COUNT_OF(rows)};
