#include "analysis/analysis.h"

#include <string.h>
#include <strings.h>

#include "analysis/difference.h"
#include "analysis/side.h"
#include "analysis/timeline/painter.h"
#include "base/units.h"

struct analysis *analysis_create(struct profile *profile, struct profile *before) {
    struct analysis *analysis = memory_zeroed(1, sizeof *analysis);
    functions_init(&analysis->functions, before != NULL);
    side_init(&analysis->now, profile, &analysis->functions);
    side_init(&analysis->before, before, &analysis->functions);
    return analysis;
}

void analysis_free(struct analysis *analysis) {
    if (!analysis)
        return;
    event_index_free(analysis->event_index);
    side_free(&analysis->now);
    side_free(&analysis->before);
    functions_free(&analysis->functions);
    free(analysis);
}

struct profile *analysis_profile(const struct analysis *analysis) {
    return analysis->now.profile;
}

struct profile *analysis_before(const struct analysis *analysis) {
    return analysis->before.profile;
}

void analysis_watch(struct analysis *analysis, const atomic_bool *cancel) {
    analysis->now.cancel = analysis->before.cancel = cancel;
}

static char *list_metrics(const struct profile *profile) {
    struct buffer list = {0};
    vector_each (metric, &profile->metrics)
        buffer_format(&list, "%s%s (%s)", list.size ? ", " : "", metric->name, metric->unit);
    buffer_append_text(&list, list.size ? "" : "none");
    return buffer_take_text(&list);
}

static const struct metric *find_metric(const struct profile *profile, const char *name) {
    const struct metric *exact = profile_find_metric(profile, name);
    vector_each (metric, &profile->metrics)
        if (!exact && strcasecmp(metric->name, name) == 0)
            return metric;
    return exact;
}

static bool is_shared(const struct analysis *analysis, const struct metric *metric) {
    if (!metric || !analysis->before.profile)
        return metric != NULL;
    const struct metric *other = profile_find_metric(analysis->before.profile, metric->name);
    return other && strcmp(units_usual_name(other->unit), units_usual_name(metric->unit)) == 0;
}

/* Counts of samples that were taken at different rates do not compare, but their times do. */
static const struct metric *comparable_default(const struct analysis *analysis) {
    const struct profile *profile = analysis->now.profile;
    const struct metric *usual = profile_default_metric(profile);
    if (!analysis->before.profile || !is_shared(analysis, usual) ||
        usual->column != METRIC_COUNTS_ROWS)
        return usual;
    const struct samples *now = usual->samples,
                         *before =
                             profile_find_metric(analysis->before.profile, usual->name)->samples;
    if (!now || !before || now->period_ns == before->period_ns)
        return usual;
    vector_each (metric, &profile->metrics)
        if (metric->samples == now && metric->column == 0 && is_shared(analysis, metric))
            return metric;
    return usual;
}

const struct metric *analysis_metric(const struct analysis *analysis, const struct query *query,
                                     struct error *error) {
    const struct profile *profile = analysis->now.profile;
    const struct metric *wanted =
        query->metric ? find_metric(profile, query->metric) : comparable_default(analysis);
    if (is_shared(analysis, wanted))
        return wanted;
    vector_each (metric, &profile->metrics)
        if (!query->metric && is_shared(analysis, metric))
            return metric;
    char *offered = list_metrics(profile);
    if (analysis->before.profile) {
        char *before = list_metrics(analysis->before.profile);
        error_set(error,
                  "the two profiles share no metric%s%s with the same unit: the first has %s; the "
                  "second has %s",
                  query->metric ? " " : "", query->metric ? query->metric : "", before, offered);
        free(before);
    } else if (query->metric) {
        error_set(error, "this profile has no metric '%s'; it has %s", query->metric, offered);
    } else {
        error_set(error, "this profile has no call stacks or slices");
    }
    free(offered);
    return NULL;
}

/* What normalising makes equal. A total is that of the range and tasks, before any focus, so that a
 * focused part is compared as a share of its whole. */
static bool measure(struct side *side, const struct query *query, const struct metric *metric,
                    long double *amount, struct error *error) {
    *amount = 1;
    if (query->normalising == NORMALISE_DURATION)
        *amount = (long double)scope_duration_ns(side->profile, query);
    if (query->normalising == NORMALISE_TOTAL) {
        struct query whole = *query;
        whole.filters.count = 0;
        const struct sums *sums = side_sums(side, &whole, metric, SUMS_BY_THREAD, 0, error);
        if (!sums)
            return false;
        *amount = 0;
        vector_each (sum, &sums->dense)
            *amount += (long double)*sum;
    }
    return *amount > 0 || error_set(error, "cannot normalise by %s: one of the profiles has none",
                                    query_normalising_names[query->normalising]);
}

static struct tree *difference_tree(struct analysis *analysis, const struct query *query,
                                    const struct metric *metric, struct error *error) {
    const struct metric *other = profile_find_metric(analysis->before.profile, metric->name);
    long double before_amount, after_amount;
    if (!measure(&analysis->before, query, other, &before_amount, error) ||
        !measure(&analysis->now, query, metric, &after_amount, error))
        return NULL;
    struct tree *after = side_tree(&analysis->now, query, metric, error);
    struct tree *before = after ? side_tree(&analysis->before, query, other, error) : NULL;
    if (after && !before)
        error_prefix(error, "in the first profile");
    struct tree *tree =
        before ? difference_join(before, after, after_amount / before_amount) : NULL;
    tree_free(before);
    tree_free(after);
    return tree;
}

struct tree *analysis_tree(struct analysis *analysis, const struct query *query,
                           struct error *error) {
    static const struct metric nothing = {"samples", "count"};
    const struct metric *metric = &nothing;
    struct tree *tree = NULL;
    if (!analysis->now.profile->metrics.count && !analysis->before.profile)
        tree = prefixes_to_tree(&(struct prefixes){0}, (int64_t[]){0}, NULL);
    else if ((metric = analysis_metric(analysis, query, error)))
        tree = analysis->before.profile ? difference_tree(analysis, query, metric, error)
                                        : side_tree(&analysis->now, query, metric, error);
    if (!tree)
        return NULL;
    tree->metric = metric->name;
    tree->unit = metric->unit;
    tree->is_estimate = metric->is_estimate;
    vector_copy(&tree->functions, &analysis->functions.entries);
    return tree;
}

bool analysis_check(struct analysis *analysis, const struct query *query, struct error *error) {
    const struct metric *metric = analysis_metric(analysis, query, error);
    if (!metric && query->metric)
        return false;
    struct scope scope;
    bool is_served = scope_resolve(&scope, analysis->now.profile, query, metric, error);
    scope_free(&scope);
    return is_served && (!metric || !query_selects_stacks(query) ||
                         side_sums(&analysis->now, query, metric, SUMS_BY_THREAD, 0, error));
}
