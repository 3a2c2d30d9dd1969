#include "readers/perf/tally.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

struct open_wait {
    struct samples *samples; /* NULL while the thread runs */
    int64_t start_ns;
    callsite_id callsite;
    uint32_t cpu;
};

void tally_name_event(struct tally *tally, size_t event, const char *name) {
    if (event >= tally->events.count)
        return;
    struct tally_event *named = &tally->events.items[event];
    const char *colon = strrchr(name, ':');
    bool has_modifiers = colon && !colon[1 + strspn(colon + 1, "ukhIGHpPSDWe")];
    size_t length = has_modifiers ? (size_t)(colon - name) : strlen(name);
    named->variant = profile_intern(tally->profile, name);
    if (!named->name)
        named->name = pool_intern(&tally->profile->strings, name, length);
}

static bool counts_time(const char *name) {
    return text_starts_with(name, "cpu-clock") || text_starts_with(name, "task-clock") ||
           text_starts_with(name, "offcpu-time");
}

static const char *unique_name(struct tally *tally, const struct tally_event *event) {
    struct profile *profile = tally->profile;
    string_id chosen = event->name;
    vector_each (other, &tally->events)
        if (other != event && other->name == event->name && event->variant)
            chosen = event->variant;
    const char *name = profile_text(profile, chosen);
    if (chosen && !profile_find_metric(profile, name))
        return name;
    char *numbered =
        memory_format("%s-%td", chosen ? name : "event", event - tally->events.items + 1);
    name = profile_text(profile, profile_intern(profile, numbered));
    free(numbered);
    return name;
}

static void set_samples_metric(struct profile *profile, struct samples *samples) {
    profile_add_metric(profile, (struct metric){"samples", "count", METRIC_FLOW, samples,
                                                .column = METRIC_COUNTS_ROWS});
}

static void open_table(struct tally *tally, struct tally_event *event) {
    struct profile *profile = tally->profile;
    const char *name = profile_text(profile, event->name);
    event->marks_waits = tally->traces_waits && strcmp(name, "sched:sched_switch") == 0;
    enum samples_kind kind = event->is_untimed ? SAMPLES_UNTIMED : SAMPLES_CPU;
    event->samples = profile_add_samples(profile, event->marks_waits ? SAMPLES_OFF_CPU : kind, 1);
    if (!event->marks_waits && !profile_find_metric(profile, "samples"))
        set_samples_metric(profile, event->samples);
    event->metric = event->marks_waits ? "off-cpu" : unique_name(tally, event);
    const char *unit = event->marks_waits || counts_time(name) ? "ns" : "count";
    profile_add_metric(profile, (struct metric){event->metric, unit, METRIC_FLOW, event->samples});
}

static void note_first_period(struct tally *tally, struct tally_event *event, int64_t period) {
    bool is_clock = counts_time(profile_text(tally->profile, event->name));
    event->first_period = period;
    event->samples->period_ns = is_clock && !event->period_ns ? period : event->period_ns;
}

static void add_row(struct samples *samples, struct sample row, int64_t value, uint32_t cpu) {
    samples_add(samples, row, &value);
    if (cpu != UINT32_MAX)
        samples_set_cpu(samples, cpu);
}

static void add_weightless(struct tally *tally, struct sample row, uint32_t cpu) {
    struct tally_event *first = &tally->events.items[0];
    if (!first->samples)
        open_table(tally, first);
    first->periods_vary = true;
    if (!first->marks_waits)
        add_row(first->samples, row, 0, cpu);
}

void tally_end_wait(struct tally *tally, thread_id thread, int64_t time_ns) {
    if (thread >= tally->waits.count || !tally->waits.items[thread].samples)
        return;
    struct open_wait *wait = &tally->waits.items[thread];
    int64_t duration_ns = wrapping_subtract(time_ns, wait->start_ns);
    add_row(wait->samples, (struct sample){wait->start_ns, thread, wait->callsite},
            MAX(duration_ns, 1), wait->cpu);
    profile_note_time(tally->profile, time_ns);
    wait->samples = NULL;
}

void tally_add(struct tally *tally, size_t event, struct sample row, uint64_t period,
               uint32_t cpu) {
    struct tally_event *source = &tally->events.items[event];
    int64_t value = (int64_t)MIN(period, (uint64_t)INT64_MAX);
    if (!source->samples)
        open_table(tally, source);
    if (!source->is_untimed)
        profile_note_time(tally->profile, row.time_ns);
    tally_end_wait(tally, row.thread, row.time_ns);
    if (!source->sample_count++)
        note_first_period(tally, source, value);
    if (source->marks_waits) {
        vector_extend(&tally->waits, (size_t)row.thread + 1);
        tally->waits.items[row.thread] =
            (struct open_wait){source->samples, row.time_ns, row.callsite, cpu};
        if (tally->counts_waits_as_samples)
            add_weightless(tally, row, cpu);
        return;
    }
    source->periods_vary |= value != source->first_period;
    add_row(source->samples, row, value, cpu);
}

void tally_choose_main(struct tally *tally) {
    const struct tally_event *busiest = NULL;
    vector_each (event, &tally->events)
        if (event->samples && !event->marks_waits &&
            (!busiest || event->sample_count > busiest->sample_count))
            busiest = event;
    if (!busiest)
        return;
    set_samples_metric(tally->profile, busiest->samples);
    /* A count of samples would misstate the shares when their periods differ. */
    tally->profile->default_metric = busiest->periods_vary ? busiest->metric : "samples";
    profile_set_fact(tally->profile, "event", busiest->metric);
}

void tally_finish(struct tally *tally) {
    if (tally->events.count && !tally->events.items[0].samples &&
        !profile_find_metric(tally->profile, "samples"))
        open_table(tally, &tally->events.items[0]);
    tally_choose_main(tally);
    int64_t unfinished = 0;
    vector_each (wait, &tally->waits)
        unfinished += wait->samples != NULL;
    vector_free(&tally->waits);
    health_add(&tally->profile->health, "unfinished-waits", SEVERITY_NOTE, unfinished,
               "These threads were still waiting when the recording ended, so their last waits "
               "have no length and are not in off-cpu. Record until they run again to see them.");
}

bool tally_is_empty(const struct tally *tally) {
    vector_each (event, &tally->events)
        if (event->sample_count)
            return false;
    return true;
}

void tally_free(struct tally *tally) {
    vector_free(&tally->events);
    vector_free(&tally->waits);
}
