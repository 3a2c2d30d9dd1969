#include "analysis/power.h"

#include "analysis/scope.h"
#include "base/numbers.h"
#include "base/search.h"

static int compare_uses(const void *first, const void *second) {
    const struct power_use *a = first, *b = second;
    return a->is_charge != b->is_charge ? b->is_charge - a->is_charge : COMPARE(b->used, a->used);
}

power_uses power_run(struct analysis *analysis, const struct query *query) {
    const struct profile *profile = analysis_profile(analysis);
    struct scope scope;
    scope_resolve(&scope, profile,
                  &(struct query){
                      .from_ns = query->from_ns, .to_ns = query->to_ns, .has_end = query->has_end},
                  NULL, NULL);
    power_uses uses = {0};
    vector_each (track, &profile->timeline.tracks) {
        if (track->role != COUNTER_RAIL_ENERGY && track->role != COUNTER_BATTERY_CHARGE)
            continue;
        size_t first = search_from(&track->values, time_ns, scope.after_ns);
        size_t end = search_after(&track->values, time_ns, scope.until_ns);
        if (end < first + 2)
            continue;
        const struct counter_value *a = &track->values.items[first],
                                   *b = &track->values.items[end - 1];
        double seconds = (double)wrapping_subtract(b->time_ns, a->time_ns) / 1e9;
        struct power_use use = {profile_text(profile, track->name),
                                track->role == COUNTER_BATTERY_CHARGE};
        use.used = use.is_charge ? (a->value - b->value) / 1e3 : (b->value - a->value) / 1e6;
        use.mean = seconds > 0 ? use.used * (use.is_charge ? 3600 : 1e3) / seconds : 0;
        vector_push(&uses, use);
    }
    vector_sort(&uses, compare_uses);
    scope_free(&scope);
    return uses;
}
