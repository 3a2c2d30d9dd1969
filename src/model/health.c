#include "model/health.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "base/units.h"

enum {
    MESSAGES_PER_ID = 32,
    LONGEST_MESSAGE = 1024,
    MOST_FINDINGS = 1024
};

static struct finding *find(findings *health, const char *id, const char *message) {
    int seen = 0;
    vector_each (finding, health)
        if (strcmp(finding->id, id) == 0 &&
            (++seen == MESSAGES_PER_ID || strcmp(finding->message, message) == 0))
            return finding;
    return health->count == MOST_FINDINGS ? &vector_last(health) : NULL;
}

static void drop_spent(findings *health) {
    size_t kept = 0;
    vector_each (finding, health) {
        if (finding->count > 0) {
            health->items[kept++] = *finding;
        } else {
            free(finding->id);
            free(finding->message);
        }
    }
    health->count = kept;
}

void health_add(findings *health, const char *id, enum severity severity, int64_t count,
                const char *format, ...) {
    if (!count)
        return;
    char message[LONGEST_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct finding *known = find(health, id, message);
    if (!known) {
        if (count > 0)
            vector_push(health,
                        (struct finding){memory_text(id), memory_text(message), severity, count});
        return;
    }
    known->count = saturating_add(known->count, count);
    drop_spent(health);
}

void health_remove(findings *health, const char *id) {
    vector_each (finding, health)
        if (strcmp(finding->id, id) == 0)
            finding->count = 0;
    drop_spent(health);
}

int64_t health_count(const findings *health, const char *id) {
    int64_t count = 0;
    vector_each (finding, health)
        if (strcmp(finding->id, id) == 0)
            count = saturating_add(count, finding->count);
    return count;
}

void health_merge(findings *health, const findings *from) {
    vector_each (finding, from)
        health_add(health, finding->id, finding->severity, finding->count, "%s", finding->message);
}

char *health_describe(const struct finding *finding) {
    return memory_format("%s (%s): %s", finding->id, units_format(finding->count, "count").text,
                         finding->message);
}

void health_free(findings *health) {
    vector_each (finding, health) {
        free(finding->id);
        free(finding->message);
    }
    vector_free(health);
}
