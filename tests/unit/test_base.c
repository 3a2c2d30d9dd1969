#include <string.h>

#include "base/map.h"
#include "base/pattern.h"
#include "base/pool.h"
#include "base/runs.h"
#include "base/search.h"
#include "base/text.h"
#include "base/units.h"
#include "unit.h"

UNIT_TEST(map_agrees_with_an_array_under_random_changes) {
    enum {
        KEYS = 500
    };
    uint32_t expected[KEYS] = {0};
    struct map map = {0};
    uint64_t seed = 1;
    for (uint32_t step = 1; step < 50000; step++) {
        uint64_t key = unit_random(&seed, KEYS);
        assert_int_equal(map_get(&map, key << 40), expected[key]);
        if (unit_random(&seed, 2)) {
            map_put(&map, key << 40, step);
            expected[key] = step;
        } else {
            assert_int_equal(map_remove(&map, key << 40), expected[key]);
            expected[key] = 0;
        }
    }
    map_free(&map);
}

UNIT_TEST(pool_gives_equal_texts_one_id) {
    struct pool pool = {0};
    string_id id = pool_intern(&pool, "main()", 4);
    assert_int_equal(pool_intern_text(&pool, "main"), id);
    assert_int_not_equal(pool_intern_text(&pool, "mai"), id);
    assert_int_equal(pool_intern_text(&pool, ""), 0);
    assert_string_equal(pool_text(&pool, id), "main");
    pool_free(&pool);
}

UNIT_TEST(units_are_written_and_read) {
    assert_string_equal(units_format(50541363, "bytes").text, "48.2 MiB");
    assert_string_equal(units_format(-1250000, "ns").text, "-1.25 ms");
    assert_string_equal(units_format_change(1234567, "count").text, "+1,234,567");
    int64_t value;
    assert_true(units_parse_duration("1.5 MS", &value, NULL));
    assert_int_equal(value, 1500000);
    assert_false(units_parse_duration("10", &value, NULL));
    assert_false(units_parse_duration("nans", &value, NULL));
    assert_true(units_parse_bytes("8MiB", &value, NULL));
    assert_int_equal(value, 8 << 20);
}

UNIT_TEST(text_stays_text) {
    struct buffer out = {0};
    text_append_printable(&out, "a\033[2J\xff\xc2\x9b\u65e5");
    assert_string_equal(buffer_text(&out), "a?[2J??\u65e5");
    assert_int_equal(text_width("\u65e5\u672c"), 4);
    out.size = 0;
    text_append_shell_word(&out, "it's $HOME");
    assert_string_equal(buffer_text(&out), "'it'\\''s $HOME'");
    buffer_free(&out);
}

UNIT_TEST(pattern_says_where_it_is_wrong_and_is_stopped_when_it_runs_away) {
    struct error error;
    assert_null(pattern_compile("ab)c", PATTERN_EXACT_CASE, &error));
    assert_non_null(strstr(error.message, "ab <-- HERE )c"));
    struct pattern *pattern = pattern_compile("^(a+)+$", PATTERN_EXACT_CASE, &error);
    assert_false(pattern_matches(pattern, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab"));
    assert_false(pattern_check(pattern, &error));
    pattern_free(pattern);
}

struct keyed {
    uint32_t key, arrival;
};

static bool has_lower_key(const void *first, const void *second) {
    return ((const struct keyed *)first)->key < ((const struct keyed *)second)->key;
}

UNIT_TEST(runs_sort_stably_and_searches_agree_with_counting) {
    for (uint64_t seed = 1; seed <= 200; seed++) {
        uint64_t dice = seed;
        VECTOR(struct keyed) items = {0}, spare = {0};
        uint32_t key = 0, wanted = (uint32_t)unit_random(&dice, 12);
        size_t below = 0, up_to = 0;
        for (uint32_t arrival = 0, count = (uint32_t)seed - 1; arrival < count; arrival++) {
            key = unit_random(&dice, 9) ? key + (uint32_t)unit_random(&dice, 3) : 0;
            vector_push(&items, (struct keyed){key, arrival});
            below += key < wanted;
            up_to += key <= wanted;
        }
        runs_sort(&items, &spare, has_lower_key);
        assert_int_equal(items.count, seed - 1);
        for (size_t i = 1; i < items.count; i++)
            assert_true(map_pair(items.items[i - 1].key, items.items[i - 1].arrival) <
                        map_pair(items.items[i].key, items.items[i].arrival));
        assert_int_equal(search_from(&items, key, wanted), below);
        assert_int_equal(search_after(&items, key, wanted), up_to);
        vector_free(&items);
        vector_free(&spare);
    }
}
