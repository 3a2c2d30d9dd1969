#include "readers/perfetto/sequence.h"

#include "base/buffer.h"
#include "readers/perfetto/interned.h"

enum {
    SAMPLE_UNIT_NS = 1,
    SAMPLE_UNIT_BYTES = 4,
};

static void clear_defaults(struct sequence_defaults *defaults) {
    vector_free(&defaults->counter_uuids);
    vector_free(&defaults->double_counter_uuids);
    *defaults = (struct sequence_defaults){0};
}

void sequence_clear(struct sequence *sequence) {
    clear_defaults(&sequence->defaults);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        interned_free(&sequence->tables[i]);
    stack_tables_free(&sequence->stacks);
    vector_free(&sequence->sample_counters);
    vector_free(&sequence->counter_sums);
}

struct sample_counter sequence_sample_counter(struct profile *profile,
                                              const Trace__StackSample__Counter *counter) {
    const char *unit = counter->unit == SAMPLE_UNIT_NS      ? "ns"
                       : counter->unit == SAMPLE_UNIT_BYTES ? "bytes"
                       : counter->unit_str                  ? counter->unit_str
                                                            : "count";
    return (struct sample_counter){
        profile_intern(profile, counter->name), profile_intern(profile, unit),
        counter->unit_multiplier ? (int64_t)counter->unit_multiplier : 1, counter->holds_totals};
}

thread_id sequence_sample_thread(struct profile *profile, const Trace__StackSample__Task *task) {
    if (task->has_pid)
        return tasks_thread_in(&profile->tasks, task->pid, task->has_tid ? task->tid : task->pid);
    return task->has_tid ? tasks_thread(&profile->tasks, task->tid) : 0;
}

string_id sequence_source_location(struct profile *profile, const Trace__SourceLocation *location) {
    struct buffer text = {0};
    if (location->function_name)
        buffer_format(&text, "%s%s", location->function_name, location->file_name ? " in " : "");
    if (location->file_name)
        buffer_append_text(&text, location->file_name);
    if (location->line_number)
        buffer_format(&text, ":%u", location->line_number);
    string_id id = profile_intern(profile, buffer_text(&text));
    buffer_free(&text);
    return id;
}

static void copy_uuids(vector_u64 *copy, const uint64_t *uuids, size_t count) {
    for (size_t i = 0; i < count; i++)
        vector_push(copy, uuids[i]);
}

void sequence_read_defaults(struct sequence *sequence, struct profile *profile,
                            const Trace__PacketDefaults *defaults) {
    struct sequence_defaults *kept = &sequence->defaults;
    clear_defaults(kept);
    kept->clock_id = defaults->timestamp_clock_id;
    const Trace__TrackEventDefaults *events = defaults->track_event_defaults;
    if (events) {
        kept->track_uuid = events->track_uuid;
        copy_uuids(&kept->counter_uuids, events->extra_counter_track_uuids,
                   events->n_extra_counter_track_uuids);
        copy_uuids(&kept->double_counter_uuids, events->extra_double_counter_track_uuids,
                   events->n_extra_double_counter_track_uuids);
    }
    if (defaults->stack_sample_defaults && defaults->stack_sample_defaults->counter)
        kept->sample_counter =
            sequence_sample_counter(profile, defaults->stack_sample_defaults->counter);
}

static void read_sample_contexts(struct sequence *sequence, struct profile *profile,
                                 const Trace__InternedData *data) {
    struct interned *tables = sequence->tables;
    for (size_t i = 0; i < data->n_stack_sample_tasks; i++)
        interned_put(&tables[TABLE_SAMPLE_THREADS], data->stack_sample_tasks[i]->iid,
                     sequence_sample_thread(profile, data->stack_sample_tasks[i]));
    for (size_t i = 0; i < data->n_stack_sample_executions; i++) {
        const Trace__StackSample__Execution *execution = data->stack_sample_executions[i];
        if (execution->has_cpu && execution->cpu < UINT16_MAX)
            interned_put(&tables[TABLE_SAMPLE_CPUS], execution->iid, execution->cpu);
    }
    for (size_t i = 0; i < data->n_stack_sample_counters; i++) {
        const Trace__StackSample__Counter *counter = data->stack_sample_counters[i];
        interned_put(&tables[TABLE_SAMPLE_COUNTERS], counter->iid,
                     (uint32_t)sequence->sample_counters.count);
        vector_push(&sequence->sample_counters, sequence_sample_counter(profile, counter));
    }
}

void sequence_read_interned(struct sequence *sequence, struct code *code,
                            const Trace__InternedData *data) {
    struct profile *profile = code->profile;
    struct interned *tables = sequence->tables;
    interned_put_strings(&tables[TABLE_CATEGORIES], profile, data->event_categories,
                         data->n_event_categories);
    interned_put_strings(&tables[TABLE_EVENT_NAMES], profile, data->event_names,
                         data->n_event_names);
    interned_put_strings(&tables[TABLE_ANNOTATION_NAMES], profile, data->debug_annotation_names,
                         data->n_debug_annotation_names);
    interned_put_strings(&tables[TABLE_ANNOTATION_VALUES], profile,
                         data->debug_annotation_string_values,
                         data->n_debug_annotation_string_values);
    interned_put_strings(&tables[TABLE_LOG_BODIES], profile, data->log_message_bodies,
                         data->n_log_message_bodies);
    for (size_t i = 0; i < data->n_source_locations; i++)
        interned_put(&tables[TABLE_SOURCE_LOCATIONS], data->source_locations[i]->iid,
                     sequence_source_location(profile, data->source_locations[i]));
    read_sample_contexts(sequence, profile, data);
    stack_tables_read(&sequence->stacks, code, data);
}
