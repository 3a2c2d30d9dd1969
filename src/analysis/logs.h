/* The log lines of a query's range and tasks. */
#pragma once

#include "analysis/analysis.h"

enum log_priority {
    LOG_ANY,
    LOG_VERBOSE = 2,
    LOG_DEBUG,
    LOG_INFO,
    LOG_WARNING,
    LOG_ERROR,
    LOG_FATAL,
};

/* Zeroed takes every line. The patterns ignore case unless they hold a capital. */
struct log_filter {
    enum log_priority least_priority;
    const char *tag;  /* a pattern for the whole tag */
    const char *text; /* a pattern sought in the tag and the message */
};

/* The target is a `struct log_filter`. */
extern const struct option_table log_filter_options;
/* "verbose" to "fatal". */
const char *logs_priority_name(enum log_priority priority);

struct log_row {
    int64_t time_ns; /* since the capture's start */
    int64_t pid, tid;
    const char *process_name, *tag, *message, *buffer;
    enum log_priority priority;
};

struct logs {
    VECTOR(struct log_row) rows; /* by time */
};

struct logs *logs_run(struct analysis *analysis, const struct query *query,
                      const struct log_filter *filter, struct error *error);
void logs_free(struct logs *logs);
