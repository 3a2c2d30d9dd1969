#include "export/perfetto_samples.h"

#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"

enum {
    ROWS_AT_ONCE = 8192,
    FRAME_IDS_AT_ONCE = 1 << 20,
    /* Past this, a row that counts samples is written once, with its count as the weight. */
    MOST_REPEATED_SAMPLES = 20 * 1000 * 1000,
};

static const struct {
    const char *name;
    Trace__PerfCounter counter;
} counters[] = {
    {"cpu-clock", TRACE__PERF_COUNTER__CPU_CLOCK},
    {"task-clock", TRACE__PERF_COUNTER__TASK_CLOCK},
    {"cpu-cycles", TRACE__PERF_COUNTER__CPU_CYCLES},
    {"instructions", TRACE__PERF_COUNTER__INSTRUCTIONS},
    {"page-faults", TRACE__PERF_COUNTER__PAGE_FAULTS},
};

/* Perfetto's CPU samples carry no unit and count one each, so other totals go as StackSample. */
static enum sample_form choose_form(const struct metric *metric) {
    if (metric->column == METRIC_COUNTS_ROWS)
        return FORM_COUNTED;
    if (metric->samples->kind != SAMPLES_UNTIMED)
        return FORM_WEIGHED;
    if (strcmp(metric->name, "samples") != 0)
        return FORM_TOTALS;
    int64_t total = 0;
    for (size_t row = 0; row < metric->samples->rows.count; row++) {
        int64_t count = metric_value(metric, row);
        total = count < 0 ? INT64_MAX : saturating_add(total, count);
    }
    return total <= MOST_REPEATED_SAMPLES ? FORM_COUNTED : FORM_TOTALS;
}

static void write_defaults(struct perfetto_samples *samples, struct buffer *out) {
    const struct metric *metric = &samples->metric;
    Trace__Timebase timebase = TRACE__TIMEBASE__INIT;
    timebase.name = (char *)metric->name;
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        if (strcmp(metric->name, counters[i].name) == 0)
            SET_FIELD(&timebase, counter, counters[i].counter);
    if (samples->form == FORM_PERIODIC)
        SET_FIELD(&timebase, period, metric->samples->period_ns);
    else if (metric->samples->period_ns > 0 && metric->samples->period_ns <= NS_PER_SECOND)
        SET_FIELD(&timebase, frequency, NS_PER_SECOND / metric->samples->period_ns);
    if (samples->form == FORM_WEIGHED)
        SET_FIELD(&timebase, counts_are_weights, true);
    Trace__PerfSampleDefaults perf = TRACE__PERF_SAMPLE_DEFAULTS__INIT;
    perf.timebase = &timebase;

    Trace__StackSample__Counter counter = TRACE__STACK_SAMPLE__COUNTER__INIT;
    counter.name = (char *)metric->name;
    counter.unit_str = (char *)metric->unit;
    SET_FIELD(&counter, holds_totals, true);
    Trace__StackSampleDefaults totals = TRACE__STACK_SAMPLE_DEFAULTS__INIT;
    totals.counter = &counter;

    Trace__PacketDefaults defaults = TRACE__PACKET_DEFAULTS__INIT;
    if (samples->form == FORM_TOTALS)
        defaults.stack_sample_defaults = &totals;
    else if (samples->form != FORM_COUNTED)
        defaults.perf_sample_defaults = &perf;
    Trace__Packet packet = TRACE__PACKET__INIT;
    packet.trace_packet_defaults = &defaults;
    perfetto_sequence_append(&samples->sequence, &packet, out);
}

/* Samples of a clock nearly always weigh one period, which then need not be repeated. */
static void settle_form(struct perfetto_samples *samples, struct buffer *out) {
    const struct metric *metric = &samples->metric;
    const struct samples *table = metric->samples;
    enum sample_form form = samples->form ? samples->form : choose_form(metric);
    if (!samples->form && form == FORM_WEIGHED && table->kind == SAMPLES_CPU && table->period_ns)
        form = FORM_PERIODIC;
    size_t row = MAX(samples->checked_count, samples->written_count);
    for (; form == FORM_PERIODIC && row < table->rows.count; row++)
        if (metric_value(metric, row) != table->period_ns)
            form = FORM_WEIGHED;
    samples->checked_count = row;
    if (form != samples->form) {
        samples->form = form;
        write_defaults(samples, out);
    }
}

static uint64_t intern_stack(struct perfetto_samples *samples, callsite_id callsite) {
    vector_extend(&samples->callstack_iids, (size_t)callsite + 1);
    int64_t *iid = &samples->callstack_iids.items[callsite];
    if (!*iid)
        *iid = (int64_t)perfetto_sequence_intern(&samples->sequence, callsite);
    return (uint64_t)*iid;
}

static uint64_t advance_counter(struct perfetto_samples *samples, uint32_t cpu, int64_t weight) {
    uint32_t *index = map_insert(&samples->counter_indexes, cpu);
    if (!*index) {
        vector_push(&samples->counters, 0);
        *index = (uint32_t)samples->counters.count;
    }
    int64_t *counter = &samples->counters.items[*index - 1];
    *counter = wrapping_add(*counter, weight);
    return (uint64_t)*counter;
}

struct task_numbers {
    uint32_t pid, tid;
};

static struct task_numbers number_task(const struct tasks *tasks, thread_id id) {
    const struct thread *thread = &tasks->threads.items[id];
    int64_t pid = thread->process ? tasks->processes.items[thread->process].pid : thread->tid;
    return (struct task_numbers){(uint32_t)MAX(pid, 0), (uint32_t)MAX(thread->tid, 0)};
}

static void write_total(struct perfetto_samples *samples, size_t index, Trace__Packet packet) {
    const struct sample *row = &samples->metric.samples->rows.items[index];
    struct task_numbers numbers = number_task(&samples->sequence.profile->tasks, row->thread);
    Trace__StackSample__Task task = TRACE__STACK_SAMPLE__TASK__INIT;
    SET_FIELD(&task, pid, numbers.pid);
    SET_FIELD(&task, tid, numbers.tid);
    Trace__StackSample sample = TRACE__STACK_SAMPLE__INIT;
    sample.task = row->thread ? &task : NULL;
    SET_FIELD(&sample, weight, metric_value(&samples->metric, index));
    if (!sample.weight)
        return;
    SET_FIELD(&sample, callstack_iid, intern_stack(samples, row->callsite));
    packet.stack_sample = &sample;
    perfetto_sequence_append(&samples->sequence, &packet, &samples->packets);
}

static void write_sample(struct perfetto_samples *samples, size_t index, Trace__Packet packet) {
    const struct profile *profile = samples->sequence.profile;
    const struct sample *row = &samples->metric.samples->rows.items[index];
    struct task_numbers numbers = number_task(&profile->tasks, row->thread);
    int cpu = samples_cpu(samples->metric.samples, index);
    frame_id leaf = profile->stacks.callsites.items[row->callsite].frame;
    int64_t weight = metric_value(&samples->metric, index);

    Trace__PerfSample sample = TRACE__PERF_SAMPLE__INIT;
    SET_FIELD(&sample, pid, numbers.pid);
    SET_FIELD(&sample, tid, numbers.tid);
    if (cpu >= 0)
        SET_FIELD(&sample, cpu, cpu);
    SET_FIELD(&sample, callstack_iid, intern_stack(samples, row->callsite));
    SET_FIELD(&sample, cpu_mode,
              profile->stacks.frames.items[leaf].flags & FRAME_KERNEL
                  ? TRACE__PERF_SAMPLE__MODE__KERNEL
                  : TRACE__PERF_SAMPLE__MODE__USER);
    if (samples->form == FORM_WEIGHED)
        SET_FIELD(&sample, timebase_count, advance_counter(samples, sample.cpu, weight));
    packet.perf_sample = &sample;
    for (int64_t left = samples->form == FORM_COUNTED ? weight : 1; left > 0; left--)
        perfetto_sequence_append(&samples->sequence, &packet, &samples->packets);
}

void perfetto_samples_write_some(struct perfetto_samples *samples, struct buffer *out) {
    const struct samples *table = samples->metric.samples;
    settle_form(samples, out);
    size_t end = MIN(table->rows.count, samples->written_count + ROWS_AT_ONCE);
    while (samples->written_count < end &&
           samples->sequence.waiting_frame_ids < FRAME_IDS_AT_ONCE) {
        size_t index = samples->written_count++;
        Trace__Packet packet = TRACE__PACKET__INIT;
        SET_FIELD(&packet, timestamp,
                  wrapping_add(table->rows.items[index].time_ns, samples->clock_offset_ns));
        (samples->form == FORM_TOTALS ? write_total : write_sample)(samples, index, packet);
    }
    perfetto_sequence_flush(&samples->sequence, out);
    buffer_append(out, samples->packets.bytes, samples->packets.size);
    samples->packets.size = 0;
}

void perfetto_samples_free(struct perfetto_samples *samples) {
    perfetto_sequence_free(&samples->sequence);
    vector_free(&samples->callstack_iids);
    map_free(&samples->counter_indexes);
    vector_free(&samples->counters);
    buffer_free(&samples->packets);
}
