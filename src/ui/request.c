#include "ui/request.h"

#include <assert.h>
#include <string.h>

#include "base/clock.h"
#include "ui/browser.h"

enum {
    /* Most answers come sooner, and then no frame is seen with half of a change. */
    HOLD_FRAME_MS = 50,
    /* Refreshes leave the model's thread at least this many times as long for reading. */
    REST_FACTOR = 4,
    /* A smaller tree is studied in a millisecond or two, which is sooner than a job may start. */
    LEAST_NODES_FOR_JOB = 50000,
    TASK_SLOT = JOB_SLOTS - 1,
};

struct asking {
    struct job job;
    const struct question *question;
    struct query query;
    void *details, *answer;
    struct survey *survey; /* held until a study has run */
    uint64_t tree_version;
    task_work *work;
    const void *constant;
    bool is_refresh;
};

static bool run_question(struct job *job, struct session *session, struct error *error) {
    struct asking *asking = (struct asking *)job;
    asking->answer = asking->question->answer(session, &asking->query, asking->details, error);
    return asking->answer;
}

static bool run_study(struct job *job, struct session *session, struct error *error) {
    struct asking *asking = (struct asking *)job;
    asking->answer = asking->question->study(asking->survey->tree, asking->details);
    survey_release(asking->survey);
    asking->survey = NULL;
    return true;
}

static bool run_task(struct job *job, struct session *session, struct error *error) {
    struct asking *asking = (struct asking *)job;
    return asking->work(session, &asking->query, asking->details, asking->constant, error);
}

static void release_job(struct job *job) {
    struct asking *asking = (struct asking *)job;
    if (asking->answer)
        asking->question->release(asking->answer);
    survey_release(asking->survey);
    query_free(&asking->query);
    free(asking->details);
    free(asking);
}

static void receive(struct request *request, struct job *job) {
    if (request->arrived)
        release_job(request->arrived);
    request->arrived = job;
    request->is_pending = request->is_urgent = false;
}

static void submit(struct browser *browser, struct request *request) {
    bool is_study = request->question->study;
    struct asking asking = {
        .job = {request->slot, is_study ? run_study : run_question, release_job},
        .question = request->question,
        .query = query_copy(&browser->query),
        .details = memory_copy(buffer_text(&request->details), request->details.size + 1),
        .survey = is_study ? survey_hold(browser->survey) : NULL,
        .tree_version = browser->tree_version,
        .is_refresh = !request->is_urgent,
    };
    struct job *job = memory_copy(&asking, sizeof asking);
    /* Only a job can replace one that is out. */
    if (is_study && !request->is_pending && browser->tree->nodes.count < LEAST_NODES_FOR_JOB) {
        job->succeeded = run_study(job, NULL, NULL);
        receive(request, job);
    } else {
        request->is_pending = true;
        loader_submit(browser->loader, job);
    }
}

static uint64_t query_version_for(const struct browser *browser, const struct question *question) {
    return question->study ? browser->tree_query_version : browser->query_version;
}

static void ask_anew(struct browser *browser, struct request *request,
                     const struct question *question, const void *details, size_t size) {
    struct requests *requests = &browser->requests;
    if (!request->question) {
        assert(requests->count < TASK_SLOT);
        request->question = question;
        request->slot = requests->count++;
        requests->slots[request->slot] = request;
    }
    if (request->arrived)
        release_job(request->arrived);
    request->arrived = NULL;
    request->details.size = 0;
    if (size)
        buffer_append(&request->details, details, size);
    request->query_version = query_version_for(browser, question);
    request->is_urgent = true;
    requests->urgent_ns = clock_now_ns() + HOLD_FRAME_MS * NS_PER_MS;
    submit(browser, request);
}

static void take_answer(struct browser *browser, struct request *request) {
    struct asking *asking = (struct asking *)request->arrived;
    void *previous = request->answer;
    request->answer = asking->answer;
    asking->answer = previous;
    request->has_failed = !asking->job.succeeded;
    request->error = asking->job.error;
    request->data_version = request->question->study ? asking->tree_version : asking->job.version;
    request->due_ns =
        clock_now_ns() + MAX((asking->job.cost_ns + browser->requests.frame_cost_ns) * REST_FACTOR,
                             terminal_pace_ms(browser->ui->terminal) * NS_PER_MS);
    release_job(request->arrived);
    request->arrived = NULL;
}

static void refresh(struct browser *browser, struct request *request) {
    if (request->is_pending || browser->is_frozen ||
        request->data_version >= browser->status.version)
        return;
    int64_t *wake_ns = &browser->requests.wake_ns;
    bool is_last = browser->status.phase == LOAD_DONE && !browser->status.is_naming;
    if (is_last || clock_now_ns() >= request->due_ns)
        submit(browser, request);
    else
        *wake_ns = *wake_ns ? MIN(*wake_ns, request->due_ns) : request->due_ns;
}

/* A study follows the tree, which is paced and frozen already. */
static bool update_study(struct browser *browser, struct request *request) {
    bool is_new = false;
    for (;;) {
        if (request->arrived) {
            take_answer(browser, request);
            is_new = true;
        }
        if (request->is_pending || request->data_version == browser->tree_version)
            return is_new;
        submit(browser, request);
    }
}

bool request_update(struct browser *browser, struct request *request,
                    const struct question *question, const void *details, size_t size) {
    if (!request->question || request->query_version != query_version_for(browser, question) ||
        request->details.size != size ||
        (size && memcmp(request->details.bytes, details, size) != 0))
        ask_anew(browser, request, question, details, size);
    if (question->study)
        return update_study(browser, request);
    bool is_new = request->arrived &&
                  !(browser->is_frozen && ((struct asking *)request->arrived)->is_refresh);
    if (is_new)
        take_answer(browser, request);
    refresh(browser, request);
    return is_new;
}

bool request_is_ready(const struct request *request, struct browser *browser, struct box box) {
    if (request->has_failed)
        canvas_notice(browser->canvas, box, ROLE_WARNING, request->error.message);
    else if (!request->answer)
        canvas_notice(browser->canvas, box, ROLE_FAINT, "Reading...");
    return request->answer;
}

void request_task(struct browser *browser, task_work *work, const char *text,
                  const void *constant) {
    if (browser->requests.has_task) {
        browser_say(browser, ROLE_WARNING, "Still busy with the last one; try again in a moment.");
        return;
    }
    struct asking asking = {
        .job = {TASK_SLOT, run_task, release_job},
        .query = query_copy(&browser->query),
        .details = memory_text(text),
        .work = work,
        .constant = constant,
    };
    browser->requests.has_task = true;
    loader_submit(browser->loader, memory_copy(&asking, sizeof asking));
}

void requests_collect(struct browser *browser) {
    for (struct job *job; (job = loader_take(browser->loader));) {
        if (job->slot == TASK_SLOT) {
            browser->requests.has_task = false;
            browser_say(browser, job->succeeded ? ROLE_GOOD : ROLE_ERROR, "%s", job->error.message);
            release_job(job);
            continue;
        }
        receive(browser->requests.slots[job->slot], job);
    }
}

bool requests_are_busy(const struct requests *requests) {
    for (int i = 0; i < requests->count; i++)
        if (requests->slots[i]->is_urgent)
            return true;
    return requests->has_task;
}

void requests_free(struct requests *requests) {
    for (int i = 0; i < requests->count; i++) {
        struct request *request = requests->slots[i];
        if (request->arrived)
            release_job(request->arrived);
        if (request->answer)
            request->question->release(request->answer);
        buffer_free(&request->details);
    }
}
