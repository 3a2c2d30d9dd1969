#include "readers/perfetto/service.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/units.h"
#include "readers/perfetto/problems.h"

enum {
    FINAL_FLUSH_FAILED = 2
};

static void set_fact(struct profile *profile, const char *key, const char *value) {
    if (value && *value && !*profile_fact(profile, key))
        profile_set_fact(profile, key, value);
}

void service_read_event(struct service *service, int64_t time_ns,
                        const Trace__ServiceEvent *event) {
    if (event->tracing_started && (!service->started_ns || time_ns < service->started_ns))
        service->started_ns = time_ns;
    if (event->tracing_disabled)
        service->disabled_ns = MAX(service->disabled_ns, time_ns);
    const Trace__ServiceEvent__DataSources *slow = event->slow_starting_data_sources;
    for (size_t i = 0; slow && i < slow->n_data_source; i++) {
        const char *name = slow->data_source[i]->data_source_name;
        health_add(&service->profile->health, "source-started-late", SEVERITY_WARNING, 1,
                   "The data source %s was slow to start, so its first moments are missing. Record "
                   "for longer.",
                   name ? name : "with no name");
    }
}

void service_read_config(struct service *service, const Trace__ConfigSummary *config) {
    service->size_limit_bytes = config->max_file_size_bytes;
    struct buffer names = {0};
    for (size_t i = 0; i < config->n_data_sources; i++) {
        const Trace__ConfigSummary__Source *source = config->data_sources[i]->config;
        if (source && source->name)
            buffer_format(&names, "%s%s", names.size ? ", " : "", source->name);
        if (source && source->ftrace_config)
            service->keeps_earlier_ftrace |= source->ftrace_config->preserve_ftrace_buffer;
    }
    set_fact(service->profile, "sources", buffer_text(&names));
    set_fact(service->profile, "session", config->unique_session_name);
    buffer_free(&names);
}

void service_read_stats(struct service *service, const Trace__TraceStats *stats) {
    uint64_t overwritten = 0, discarded = 0, damaged = stats->invalid_packets;
    for (size_t i = 0; i < stats->n_buffer_stats; i++) {
        const Trace__TraceStats__Buffer *buffer = stats->buffer_stats[i];
        overwritten += buffer->chunks_overwritten ? buffer->chunks_overwritten
                                                  : buffer->bytes_overwritten != 0;
        discarded += buffer->chunks_discarded;
        damaged +=
            buffer->patches_failed + buffer->abi_violations + buffer->trace_writer_packet_loss;
    }
    uint64_t failed_flushes =
        MAX(stats->flushes_failed, stats->final_flush_outcome == FINAL_FLUSH_FAILED);
    struct profile *profile = service->profile;
    problems_raise(profile, PROBLEM_BUFFER_OVERWRITTEN, overwritten, &service->overwritten_count);
    problems_raise(profile, PROBLEM_BUFFER_FULL, discarded, &service->discarded_count);
    problems_raise(profile, PROBLEM_BUFFER_DAMAGED, damaged, &service->damaged_count);
    problems_raise(profile, PROBLEM_FLUSH_FAILED, failed_flushes, &service->failed_flush_count);
}

void service_read_system(struct service *service, const Trace__SystemInfo *system) {
    struct profile *profile = service->profile;
    set_fact(profile, "device", system->android_build_fingerprint);
    set_fact(profile, "chip", system->android_soc_model);
    if (system->utsname) {
        const char *release = system->utsname->release;
        set_fact(profile, "kernel", release);
        set_fact(profile, "architecture", system->utsname->machine);
        char *rest = NULL;
        service->kernel_major = release ? (unsigned)strtoul(release, &rest, 10) : 0;
        service->kernel_minor = rest && *rest == '.' ? (unsigned)strtoul(rest + 1, NULL, 10) : 0;
    }
    const char *version = system->tracing_service_version;
    set_fact(profile, "perfetto", version);
    if (version && strchr(version, 'v'))
        service->perfetto_version = (unsigned)strtoul(strchr(version, 'v') + 1, NULL, 10);
    char number[32];
    snprintf(number, sizeof number, "%" PRIu64, system->android_sdk_version);
    set_fact(profile, "android-api", system->android_sdk_version ? number : NULL);
    snprintf(number, sizeof number, "%u", system->num_cpus);
    set_fact(profile, "cpus", system->num_cpus ? number : NULL);
}

void service_read_notes(struct service *service, const Trace__RecorderNotes *notes) {
    enum {
        MOST_FACTS = 256
    };
    struct profile *profile = service->profile;
    for (size_t i = 0; i < notes->n_findings; i++) {
        const Trace__RecorderNotes__Finding *note = notes->findings[i];
        if (note->id && note->message)
            health_add(&profile->health, note->id, MIN(note->severity, SEVERITY_LOSS), note->count,
                       "%s", note->message);
    }
    for (size_t i = 0; i < notes->n_facts; i++)
        if (notes->facts[i]->key && profile->facts.count < MOST_FACTS)
            profile_set_fact(profile, notes->facts[i]->key, notes->facts[i]->value);
}

void service_note_times(const struct service *service) {
    /* Of a buffer that wrapped, only the end is left. */
    if (service->started_ns && !service->overwritten_count)
        profile_note_time(service->profile, service->started_ns);
    if (service->disabled_ns)
        profile_note_time(service->profile, service->disabled_ns);
}

void service_finish(const struct service *service, uint64_t size) {
    /* The service stops at the first packet that does not fit, and then cannot say that it stopped.
     */
    uint64_t limit = service->size_limit_bytes;
    findings *health = &service->profile->health;
    if (limit && size >= limit - limit / 8 && !service->disabled_ns &&
        !health_count(health, "size-limit-reached"))
        health_add(health, "size-limit-reached", SEVERITY_LOSS, 1,
                   "The capture stopped at its size limit of %s. Raise max_file_size_bytes, or "
                   "record less.",
                   units_format((int64_t)MIN(limit, INT64_MAX), "bytes").text);
}
