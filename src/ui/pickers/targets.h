/* The rows of the process picker: what could be profiled, filtered and sorted. */
#pragma once

#include "ui/pickers/errand.h"

/* In the order in which they are listed, among those with the same verdict. */
enum target_kind {
    TARGET_COMMAND,
    TARGET_ALL,
    TARGET_PROCESS,
    TARGET_APP, /* installed, but not running */
};

enum target_order {
    ORDER_CPU,
    ORDER_MEMORY,
    ORDER_NAME,
    ORDER_PID,
    ORDER_COUNT,
};

struct target {
    enum target_kind kind;
    const char *name, *reason;
    enum device_verdict verdict;
    const struct device_process *process; /* for TARGET_PROCESS */
};

typedef VECTOR(struct target) targets;

/* Refills the rows, which point into `news`. The command is always first. What can be profiled
 * comes before what cannot, and the system's idle apps show only when a filter asks for them. */
void targets_list(targets *rows, const struct news *news, const char *filter,
                  enum target_order order);
/* Makes it the options' target. Not for TARGET_COMMAND. */
void target_apply(const struct target *target, struct capture_options *options);
