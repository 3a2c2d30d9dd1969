#include <stdio.h>
#include <string.h>

#include "capture/option_fields.h"
#include "capture/spec.h"
#include "unit.h"

static void set_at_random(const struct option_row *row, struct capture_options *options,
                          uint64_t *seed) {
    static const char *const texts[] = {"log", "sched,power", "a \"b\" $c", "-x", "dwarf", "timer"};
    const struct capture_field *field = capture_field_of(row);
    char number[40];
    snprintf(number, sizeof number, "%llu%s", 1ULL << unit_random(seed, 24),
             field->kind == FIELD_DURATION ? "00us" : "");
    bool is_text = field->kind == FIELD_TEXT || field->kind == FIELD_CHOICE;
    row->apply(row, options, is_text ? texts[unit_random(seed, COUNT_OF(texts))] : number, NULL);
}

static void assert_same(const struct capture_options *a, const struct capture_options *b) {
    char *a_text = capture_options_to_text(a), *b_text = capture_options_to_text(b);
    assert_string_equal(a_text, b_text);
    free(a_text);
    free(b_text);
}

static void parse_arguments(const vector_text *arguments, struct capture_options *options) {
    for (size_t i = 0; i < arguments->count; i++) {
        const struct option_row *row = capture_field_find(arguments->items[i] + 2);
        assert_true(row->apply(row, options, row->value_name ? arguments->items[++i] : NULL, NULL));
    }
}

UNIT_TEST(capture_options_come_back_from_arguments_and_specs) {
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        struct capture_options given = {0}, from_arguments = {0}, from_spec = {0};
        capture_field_each (row)
            if (capture_field_of(row)->section >= SECTION_GENERAL && !unit_random(&seed, 5))
                set_at_random(row, &given, &seed);
        capture_options_finish(&given, NULL);

        vector_text arguments = {0};
        capture_options_to_arguments(&given, &arguments);
        parse_arguments(&arguments, &from_arguments);
        assert_same(&given, &from_arguments);

        char *spec = spec_format(&given);
        assert_true(spec_parse(spec, "spec", &from_spec, NULL));
        assert_same(&given, &from_spec);

        /* A damaged spec is taken, or refused with a reason. */
        struct error error = {""};
        spec[unit_random(&seed, strlen(spec))] = "0\"x{[-e "[unit_random(&seed, 8)];
        assert_true(spec_parse(spec, "spec", &from_spec, &error) || *error.message);

        free(spec);
        vector_free_texts(&arguments);
        capture_options_free(&given);
        capture_options_free(&from_arguments);
        capture_options_free(&from_spec);
    }
}

UNIT_TEST(capture_options_improve_only_what_a_finding_blames) {
    struct capture_options options = {.cpu = true, .heap = true};
    struct finding finding = {"broken-stacks", "Allocation stacks lack unwind tables."};
    assert_null(capture_options_improve(&options, &finding));
    assert_int_equal(options.stack_bytes, 0);
}

UNIT_TEST(capture_options_improve_within_their_ranges) {
    static const char *const ids[] = {"heap-buffer-overran", "size-limit-reached",
                                      "packets-lost",        "perf-records-lost",
                                      "broken-stacks",       "nothing-allocated"};
    for (size_t id = 0; id < COUNT_OF(ids); id++) {
        struct capture_options options = {.cpu = true, .heap = true, .device = "PHONE"};
        for (int round = 0; round < 40; round++) {
            char *change = capture_options_improve(
                &options, &(struct finding){(char *)ids[id], "Give --stack-size."});
            assert_true(change || round > 0);
            free(change);
            struct capture_options parsed = {0};
            vector_text arguments = {0};
            capture_options_to_arguments(&options, &arguments);
            parse_arguments(&arguments, &parsed);
            vector_free_texts(&arguments);
            capture_options_free(&parsed);
        }
    }
}
