#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/file.h"
#include "symbols/lookup.h"
#include "symbols/lookup_batch.h"
#include "unit.h"

struct fixture {
    struct profile *profile;
    struct lookup *lookup;
    struct binaries *binaries;
    module_id module;
    struct symbol main;
};

/* A profile from a phone, of a program that is in tests/known. */
static struct fixture begin(bool use_dwarf) {
    struct fixture fixture = {profile_create(), lookup_create(use_dwarf), binaries_create()};
    struct profile *profile = fixture.profile;
    struct binary *binary =
        binaries_open(fixture.binaries, unit_source_path("tests/known/elf/heap_workload"), NULL);
    vector_each (symbol, &binary_symbols(binary)->symbols)
        if (strcmp(symbol->name, "main") == 0)
            fixture.main = *symbol;
    fixture.module = stacks_module(&profile->stacks, &profile->strings,
                                   profile_intern(profile, "/data/app/program"),
                                   profile_intern(profile, binary_facts(binary)->build_id));
    profile->stacks.modules.items[fixture.module].addresses = ADDRESSES_VIRTUAL;
    return fixture;
}

static void end(struct fixture *fixture) {
    lookup_free(fixture->lookup);
    binaries_free(fixture->binaries);
    profile_free(fixture->profile);
}

static frame_id add_frame(struct fixture *fixture, uint64_t address, const char *name) {
    struct frame frame = {address, fixture->module};
    frame.given.name = profile_intern(fixture->profile, name);
    return stacks_frame(&fixture->profile->stacks, &frame);
}

static void add_known_folder(struct fixture *fixture) {
    assert_true(binaries_add_path(fixture->binaries, unit_source_path("tests/known/elf"), NULL));
}

static struct location location_of(const struct fixture *fixture, frame_id id) {
    size_t count;
    return *stacks_locations(&fixture->profile->stacks, id, &count);
}

static const char *name_of(const struct fixture *fixture, frame_id id) {
    return profile_text(fixture->profile, location_of(fixture, id).name);
}

static void run(struct fixture *fixture) {
    lookup_run(fixture->lookup, fixture->profile, fixture->binaries);
}

UNIT_TEST(symbols_lookup_takes_a_new_path_while_a_batch_is_out) {
    struct fixture fixture = begin(true);
    struct profile *profile = fixture.profile;
    const struct module *module = &profile->stacks.modules.items[fixture.module];
    frame_id frame = add_frame(&fixture, fixture.main.start, NULL);
    run(&fixture);
    assert_int_equal(module->symbols, SYMBOLS_MISSING);
    assert_int_equal(health_count(&profile->health, "missing-symbols"), 1);

    lookup_retry(fixture.lookup, profile);
    struct lookup_batch *stale = lookup_collect(fixture.lookup, profile);
    lookup_resolve(fixture.binaries, stale, NULL);
    add_known_folder(&fixture);
    lookup_retry(fixture.lookup, profile);
    lookup_apply(profile, stale);
    run(&fixture);
    assert_string_equal(name_of(&fixture, frame), "main");
    assert_int_equal(module->symbols, SYMBOLS_FOUND);
    assert_int_equal(module->symbol_note, 0);
    assert_int_equal(health_count(&profile->health, "missing-symbols"), 0);
    end(&fixture);
}

UNIT_TEST(symbols_lookup_loses_nothing_when_cancelled) {
    struct fixture fixture = begin(false);
    add_known_folder(&fixture);
    frame_id frame = add_frame(&fixture, fixture.main.start, NULL);
    atomic_bool cancel = true;
    struct lookup_batch *batch;
    while ((batch = lookup_collect(fixture.lookup, fixture.profile))) {
        lookup_resolve(fixture.binaries, batch, &cancel);
        lookup_apply(fixture.profile, batch);
        cancel = !cancel;
    }
    assert_string_equal(name_of(&fixture, frame), "main");
    assert_int_equal(location_of(&fixture, frame).line, 0);
    end(&fixture);
}

UNIT_TEST(symbols_lookup_adds_lines_to_a_given_name) {
    struct fixture fixture = begin(true);
    add_known_folder(&fixture);
    frame_id frame = add_frame(&fixture, fixture.main.start, "given");
    run(&fixture);
    assert_string_equal(name_of(&fixture, frame), "given");
    assert_int_not_equal(location_of(&fixture, frame).line, 0);
    end(&fixture);
}

UNIT_TEST(symbols_lookup_starts_with_the_hottest_frame) {
    struct fixture fixture = begin(true);
    struct profile *profile = fixture.profile;
    add_known_folder(&fixture);
    for (uint64_t address = 0; address < 5000; address++)
        add_frame(&fixture, address, NULL);
    const frame_id hot = 2500;
    struct samples *samples = profile_add_samples(profile, SAMPLES_UNTIMED, 1);
    profile_add_metric(profile, (struct metric){"samples", "count", METRIC_FLOW, samples, 0});
    samples_add(samples, (struct sample){.callsite = stacks_callsite(&profile->stacks, 0, hot)},
                &(int64_t){1});
    vector_u32 order = {0};
    for (struct lookup_batch *batch; (batch = lookup_collect(fixture.lookup, profile));) {
        vector_each (frame, &batch->frames)
            vector_push(&order, frame->id);
        lookup_resolve(fixture.binaries, batch, NULL);
        lookup_apply(profile, batch);
    }
    assert_int_equal(order.count, 5000);
    assert_int_equal(order.count ? order.items[0] : 0, hot);
    vector_free(&order);
    end(&fixture);
}

UNIT_TEST(symbols_survive_a_file_that_is_cut_while_it_is_open) {
    struct buffer content = {0};
    assert_true(
        file_read_all(unit_source_path("tests/known/elf/heap_workload"), SIZE_MAX, &content, NULL));
    int fd = file_open_scratch(NULL);
    assert_true(file_write_all(fd, content.bytes, content.size));
    struct binaries *binaries = binaries_create();
    struct binary *binary = binaries_adopt(binaries, dup(fd), "/app", NULL);
    struct binary_wanted wanted = {"/app", binary_facts(binary)->build_id};
    assert_ptr_equal(binaries_find(binaries, &wanted, NULL), binary);

    assert_int_equal(ftruncate(fd, 0), 0);
    code_places places = {0};
    assert_int_equal(binary_describe(binary, binary_facts(binary)->code_start, &places), 0);
    struct error error;
    assert_null(binaries_find(binaries, &wanted, &error));
    assert_non_null(strstr(error.message, "overwritten"));
    binaries_free(binaries);
    buffer_free(&content);
    close(fd);
}

UNIT_TEST(symbols_name_the_vdso) {
    if (!getauxval(AT_SYSINFO_EHDR))
        skip();
    struct binaries *binaries = binaries_create();
    struct binary *vdso =
        binaries_find(binaries, &(struct binary_wanted){"[vdso]", "", .is_local = true}, NULL);
    assert_non_null(vdso);
    size_t named = 0;
    vector_each (symbol, &binary_symbols(vdso)->symbols)
        named += strstr(binary_symbol_name(vdso, symbol->start), "clock_gettime") != NULL;
    assert_true(named > 0);
    assert_null(binaries_find(binaries, &(struct binary_wanted){"[vdso]", "0123456789"}, NULL));
    binaries_free(binaries);
}
