/* A standing question to the model's thread. A view calls request_update() whenever it draws, and
 * draws whichever answer it has; the question is asked again as the query, its details or the data
 * change. */
#pragma once

#include "loader/loader.h"
#include "ui/toolkit/canvas.h"

struct browser;

struct question {
    /* Runs on the model's thread. Returns the answer, or NULL with the error set. */
    void *(*answer)(struct session *session, const struct query *query, const void *details,
                    struct error *error);
    void (*release)(void *answer);
    /* In place of `answer`, for a question about the browser's tree, which must exist. It runs on
     * either thread, and cannot fail. */
    void *(*study)(const struct tree *tree, const void *details);
};

/* Zeroed is unasked. It must not move once it is used, and the browser releases what it holds. */
struct request {
    void *answer; /* NULL before the first, and after a failure */
    bool has_failed;
    struct error error;

    const struct question *question;
    int slot;
    struct job *arrived;
    bool is_pending, is_urgent;
    struct buffer details;
    uint64_t query_version, data_version; /* for a study, those of the tree */
    int64_t due_ns;                       /* before which newer data is not asked for */
};

/* `details` are plain bytes with no padding, copied for the other thread and compared with the last
 * ones. Returns true when the answer was replaced, which happens nowhere else. */
bool request_update(struct browser *browser, struct request *request,
                    const struct question *question, const void *details, size_t size);
/* Draws the error, or that the first answer is on its way, and returns false; else true. */
bool request_is_ready(const struct request *request, struct browser *browser, struct box box);

/* Runs once on the model's thread, with the query as it is now. `work` leaves a message in
 * `outcome` whether it succeeds or not, and that is shown. */
typedef bool task_work(struct session *session, const struct query *query, const char *text,
                       const void *constant, struct error *outcome);
void request_task(struct browser *browser, task_work *work, const char *text, const void *constant);

struct requests {
    struct request *slots[JOB_SLOTS];
    int count;
    bool has_task;
    int64_t wake_ns;       /* when a request wants to be updated again; 0 for never */
    int64_t frame_cost_ns; /* of the dearest recent frame */
    int64_t urgent_ns;     /* until when an answer to a key is worth holding the frame for */
};

/* Takes finished jobs from the loader. */
void requests_collect(struct browser *browser);
/* Whether the answer to a changed question is still out. */
bool requests_are_busy(const struct requests *requests);
void requests_free(struct requests *requests);
