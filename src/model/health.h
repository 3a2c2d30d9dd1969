/* How far a profile can be trusted. Whatever a reader skips is counted here under a name. */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "base/vector.h"

enum severity {
    SEVERITY_NOTE,    /* worth knowing; the numbers stand */
    SEVERITY_WARNING, /* the totals stand, but some stacks or names do not */
    SEVERITY_LOSS,    /* data is missing */
};

struct finding {
    char *id, *message;
    enum severity severity;
    int64_t count;
};

typedef VECTOR(struct finding) findings;

/* Adds `count` to the finding with this id and message, which goes once its count is back at 0. The
 * message gives the cause and the cure, and leaves the count out. Past a few messages for an id,
 * the last takes the rest. */
PRINTF_LIKE(5)
void health_add(findings *health, const char *id, enum severity severity, int64_t count,
                const char *format, ...);
/* Removes the findings with this id, for those whose count is restated rather than added to. */
void health_remove(findings *health, const char *id);
int64_t health_count(const findings *health, const char *id);
/* Adds every finding of `from`. */
void health_merge(findings *health, const findings *from);
/* "id (count): message". The caller frees it. */
char *health_describe(const struct finding *finding);
void health_free(findings *health);
