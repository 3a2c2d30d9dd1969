#include "model/profile.h"

#include <string.h>

#include "base/numbers.h"

struct profile *profile_create(void) {
    struct profile *profile = memory_zeroed(1, sizeof *profile);
    profile->format = "";
    stacks_init(&profile->stacks);
    tasks_init(&profile->tasks);
    timeline_init(&profile->timeline);
    return profile;
}

void profile_free(struct profile *profile) {
    if (!profile)
        return;
    vector_each (table, &profile->tables) {
        samples_free(*table);
        free(*table);
    }
    vector_free(&profile->tables);
    vector_free(&profile->metrics);
    vector_free(&profile->heap_dumps);
    vector_free(&profile->facts);
    health_free(&profile->health);
    timeline_free(&profile->timeline);
    tasks_free(&profile->tasks);
    stacks_free(&profile->stacks);
    pool_free(&profile->strings);
    free(profile);
}

struct samples *profile_add_samples(struct profile *profile, enum samples_kind kind,
                                    size_t column_count) {
    struct samples *samples = memory_zeroed(1, sizeof *samples);
    samples->kind = kind;
    samples->column_count = column_count;
    vector_push(&profile->tables, samples);
    return samples;
}

void profile_add_metric(struct profile *profile, struct metric metric) {
    metric.name = profile_text(profile, profile_intern(profile, metric.name));
    metric.unit = profile_text(profile, profile_intern(profile, metric.unit));
    const struct metric *known = profile_find_metric(profile, metric.name);
    if (known)
        profile->metrics.items[known - profile->metrics.items] = metric;
    else
        vector_push(&profile->metrics, metric);
}

const struct metric *profile_find_metric(const struct profile *profile, const char *name) {
    vector_each (metric, &profile->metrics)
        if (strcmp(metric->name, name) == 0)
            return metric;
    return NULL;
}

static bool has_rows(const struct metric *metric) {
    return metric && metric->samples && metric->samples->rows.count;
}

const struct metric *profile_default_metric(const struct profile *profile) {
    const char *name = profile->default_metric ? profile->default_metric : "unreleased-bytes";
    const struct metric *wanted = profile_find_metric(profile, name);
    if (has_rows(wanted))
        return wanted;
    vector_each (metric, &profile->metrics)
        if (has_rows(metric))
            return metric;
    vector_each (metric, &profile->metrics)
        if (metric->kind == METRIC_SLICES)
            return metric;
    return wanted || !profile->metrics.count ? wanted : profile->metrics.items;
}

void profile_set_fact(struct profile *profile, const char *key, const char *value) {
    struct fact fact = {profile_intern(profile, key), profile_intern(profile, value)};
    vector_each (known, &profile->facts) {
        if (known->key == fact.key) {
            *known = fact;
            return;
        }
    }
    vector_push(&profile->facts, fact);
}

const char *profile_fact(const struct profile *profile, const char *key) {
    vector_each (fact, &profile->facts)
        if (strcmp(profile_text(profile, fact->key), key) == 0)
            return profile_text(profile, fact->value);
    return "";
}

int64_t profile_duration_ns(const struct profile *profile) {
    return profile->has_time ? wrapping_subtract(profile->end_ns, profile->start_ns)
                             : profile->stated_duration_ns;
}
