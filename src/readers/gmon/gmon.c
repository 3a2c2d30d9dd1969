/* gmon.out, as glibc and android-ndk-profiler write it, with gprof's arithmetic. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/search.h"
#include "readers/gmon/call_graph.h"
#include "readers/gmon/program.h"
#include "readers/gmon/records.h"

enum {
    LARGEST_FILE_BYTES = 1 << 30,
    USUAL_RATE_HZ = 100,
    ADDRESS_UNIT = 2,
    MOST_UNITS_IN_BIN = 4096
};

struct gmon {
    struct profile *profile;
    struct gmon_records records;
    const struct binary_facts *facts;
    const struct symbol_table *table;
    uint64_t bias; /* added to the file's addresses, to give the ELF file's */
    double *ticks; /* by symbol, and last for what lies outside every symbol */
    int64_t lost_calls;
    struct call_graph graph;
};

/* A symbol reaches to the next one. `next` is the first that starts after the address. The table's
 * count when the address is in none. */
static size_t symbol_before(const struct gmon *gmon, size_t next, uint64_t address) {
    return next && address < gmon->facts->code_end ? next - 1 : gmon->table->symbols.count;
}

static size_t symbol_at(const struct gmon *gmon, uint64_t address) {
    return symbol_before(gmon, search_after(&gmon->table->symbols, start, address), address);
}

/* Each symbol gets the part of a bin that it overlaps. `low` and `high` are in ADDRESS_UNITs. */
static void add_bin(struct gmon *gmon, uint64_t low, uint64_t high, double ticks_per_unit) {
    const struct symbol_table *table = gmon->table;
    while (low < high) {
        uint64_t last_byte = low * ADDRESS_UNIT + ADDRESS_UNIT - 1, end = high;
        size_t next = search_after(&table->symbols, start, last_byte);
        if (next < table->symbols.count)
            end = MIN(MAX(table->symbols.items[next].start / ADDRESS_UNIT, low + 1), high);
        gmon->ticks[symbol_before(gmon, next, last_byte)] += ticks_per_unit * (double)(end - low);
        low = end;
    }
}

/* gprof divides by the mean width of a bin, so its shares can add up to more or less than the
 * samples. Dividing by the bin's own width keeps the total. */
static void add_histogram(struct gmon *gmon, const struct gmon_histogram *histogram) {
    uint64_t first = (histogram->low_pc + gmon->bias) / ADDRESS_UNIT,
             units = (histogram->high_pc - histogram->low_pc) / ADDRESS_UNIT;
    double scale = (double)units / histogram->bin_count;
    for (uint32_t bin = 0; bin < histogram->bin_count; bin++) {
        uint32_t ticks = gmon_records_bin(&gmon->records, histogram, bin);
        if (!ticks)
            continue;
        uint64_t low = first + (uint64_t)(scale * bin),
                 high = MAX(first + (uint64_t)(scale * (bin + 1.0)), low + 1);
        if (high > gmon->facts->code_end / ADDRESS_UNIT + MOST_UNITS_IN_BIN ||
            high - low > MOST_UNITS_IN_BIN)
            gmon->ticks[gmon->table->symbols.count] += ticks;
        else
            add_bin(gmon, low, high, ticks / (double)(high - low));
    }
}

static void add_arcs(struct gmon *gmon) {
    size_t count = gmon->table->symbols.count;
    vector_each (arc, &gmon->records.arcs) {
        size_t caller = symbol_at(gmon, arc->from_pc + gmon->bias),
               callee = symbol_at(gmon, arc->self_pc + gmon->bias);
        if (caller < count && callee < count)
            vector_push(&gmon->graph.arcs,
                        (struct graph_arc){(uint32_t)caller, (uint32_t)callee, arc->count});
        else
            gmon->lost_calls += arc->count;
    }
}

static int64_t add_functions(struct gmon *gmon, int64_t rate_hz) {
    struct profile *profile = gmon->profile;
    module_id module = stacks_module(&profile->stacks, &profile->strings,
                                     profile_intern(profile, gmon->facts->path),
                                     profile_intern(profile, gmon->facts->build_id));
    size_t count = gmon->table->symbols.count;
    double ticks = 0;
    int64_t total_ns = 0;
    for (size_t i = 0; i <= count; i++) {
        struct frame frame = {
            .module = module,
            .given.name = profile_intern(profile, i < count ? gmon->table->symbols.items[i].name
                                                            : "[unknown]")};
        ticks += gmon->ticks[i];
        int64_t reached_ns = round_to_integer(ticks * (double)NS_PER_SECOND / (double)rate_hz);
        vector_push(
            &gmon->graph.functions,
            (struct graph_function){stacks_frame(&profile->stacks, &frame), reached_ns - total_ns});
        total_ns = reached_ns;
    }
    return total_ns;
}

/* android-ndk-profiler counts a library's addresses from where it was mapped. */
static bool place_addresses(struct gmon *gmon, struct error *error) {
    const struct gmon_histogram *histogram = gmon->records.histograms.items;
    if (!histogram)
        return true;
    gmon->bias = histogram->low_pc ? 0 : gmon->facts->image_start & ~UINT64_C(0xfff);
    if (histogram->low_pc + gmon->bias < gmon->facts->code_end)
        return true;
    return error_set(error,
                     "its addresses, from 0x%" PRIx64
                     ", are not in the code of %s. Give --symbols the very file that wrote it; "
                     "with android-ndk-profiler, pass monstartup() the library's name",
                     histogram->low_pc, gmon->facts->path);
}

static void add_findings(struct gmon *gmon, int64_t total_ns, bool is_rate_guessed) {
    findings *health = &gmon->profile->health;
    health_add(
        health, "truncated", SEVERITY_LOSS, gmon->records.unread_bytes > 0,
        "The file ends in a record that is cut short or unknown. Copy it again from its source.");
    health_add(health, "unknown-calls", SEVERITY_WARNING, gmon->lost_calls,
               "These calls start or end outside the functions of the ELF file, and are left out "
               "as gprof leaves them out. "
               "If they are many, --symbols names another build.");
    health_add(
        health, "unknown-rate", SEVERITY_WARNING, is_rate_guessed && total_ns,
        "The file states no sampling rate, so %d Hz is assumed. Give the real one to --gmon-rate.",
        USUAL_RATE_HZ);
    health_add(health, "no-time-samples", SEVERITY_NOTE, !total_ns && gmon->graph.arcs.count,
               "No sample fell in this program's own code, so only calls are shown. Time in other "
               "libraries and asleep is not recorded; run it for longer.");
}

static void add_profile(struct gmon *gmon, int64_t given_rate_hz) {
    struct profile *profile = gmon->profile;
    gmon->ticks = memory_zeroed(gmon->table->symbols.count + 1, sizeof *gmon->ticks);
    vector_each (histogram, &gmon->records.histograms)
        add_histogram(gmon, histogram);
    add_arcs(gmon);
    int64_t rate_hz = given_rate_hz ? given_rate_hz : gmon->records.rate_hz;
    int64_t total_ns = add_functions(gmon, rate_hz ? rate_hz : USUAL_RATE_HZ);
    add_findings(gmon, total_ns, !rate_hz);
    char *rate = memory_format("%" PRId64 " Hz", rate_hz ? rate_hz : USUAL_RATE_HZ);
    profile_set_fact(profile, "sampling rate", rate);
    profile_set_fact(profile, "program", gmon->facts->path);
    free(rate);
    struct samples *samples = profile_add_samples(profile, SAMPLES_UNTIMED, CALL_GRAPH_COLUMNS);
    profile_add_metric(
        profile, (struct metric){"cpu-time", "ns", METRIC_FLOW, samples, CALL_GRAPH_TIME, true});
    profile_add_metric(
        profile, (struct metric){"calls", "count", METRIC_FLOW, samples, CALL_GRAPH_CALLS, true});
    profile->default_metric = total_ns ? "cpu-time" : "calls";
    call_graph_add_stacks(&gmon->graph, profile, samples);
    vector_free(&gmon->graph.functions);
    vector_free(&gmon->graph.arcs);
    free(gmon->ticks);
}

static bool read_bytes(const struct read_context *context, const uint8_t *bytes, size_t size,
                       struct error *error) {
    if (size < GMON_HEADER_BYTES)
        return error_set(error, "it is a gmon.out that is cut short in its header");
    struct binary *program = gmon_find_program(context, error);
    if (!program)
        return false;
    struct gmon gmon = {context->profile, .facts = binary_facts(program),
                        .table = binary_symbols(program)};
    size_t pointer_bytes = gmon.facts->is_64_bit ? 8 : 4,
           other_bytes = gmon.facts->is_64_bit ? 4 : 8;
    gmon.records = gmon_records_parse(bytes, size, pointer_bytes);
    bool is_other_width = false;
    if (gmon.records.unread_bytes) {
        struct gmon_records other = gmon_records_parse(bytes, size, other_bytes);
        is_other_width = !other.unread_bytes;
        gmon_records_free(&other);
    }
    bool is_usable = is_other_width
                         ? error_set(error, "it is from a %zu-bit program, and %s is %zu-bit",
                                     other_bytes * 8, gmon.facts->path, pointer_bytes * 8)
                         : place_addresses(&gmon, error);
    if (is_usable)
        add_profile(&gmon, context->gmon_rate_hz);
    gmon_records_free(&gmon.records);
    return is_usable;
}

static bool read_whole(const struct read_context *context, int fd, uint64_t size,
                       struct error *error) {
    if (size > LARGEST_FILE_BYTES)
        return error_set(error, "it is a gmon.out of more than 1 GiB, which is past the limit");
    struct buffer content = {0};
    bool is_read = file_read_start(fd, size, &content, error) &&
                   read_bytes(context, content.bytes, content.size, error);
    buffer_free(&content);
    return is_read;
}

static bool recognise(const uint8_t *head, size_t size, bool is_all) {
    return size >= 8 &&
           (memcmp(head, "gmon\1\0\0\0", 8) == 0 || memcmp(head, "gmon\0\0\0\1", 8) == 0);
}

const struct format gmon_format = {"gmon", recognise, .read_whole = read_whole};
