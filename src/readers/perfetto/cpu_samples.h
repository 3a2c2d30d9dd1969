/* Stack samples in their three encodings. Each event that triggers samples has a table of its own.
 */
#pragma once

#include "readers/perfetto/clocks.h"
#include "readers/perfetto/sequence.h"

struct cpu_samples {
    struct profile *profile;
    struct code *code;
    /* Perfetto before 50 leaves out samples of other processes, which inflates rises of a count. */
    bool counts_include_others;
    VECTOR(struct event_table *) tables; /* in the order of their declaration */
    VECTOR(struct sampler *) samplers;
    /* Of samples since the last settling: with a broken stack, an unknown one, or unread weights.
     */
    int64_t partial_count, invalid_count, follower_count;
};

void cpu_samples_read_defaults(struct cpu_samples *cpu, struct sequence *sequence,
                               const Trace__PerfSampleDefaults *defaults);
void cpu_samples_read_perf(struct cpu_samples *cpu, struct sequence *sequence, int64_t time_ns,
                           const Trace__PerfSample *sample);
void cpu_samples_read_stack(struct cpu_samples *cpu, struct sequence *sequence, int64_t time_ns,
                            const Trace__StackSample *sample);
void cpu_samples_read_streaming(struct cpu_samples *cpu, struct sequence *sequence,
                                struct clocks *clocks, const Trace__StreamingProfile *samples);
/* Turns those counts into findings, and chooses the metric to open on. */
void cpu_samples_settle(struct cpu_samples *cpu);
void cpu_samples_free(struct cpu_samples *cpu);
