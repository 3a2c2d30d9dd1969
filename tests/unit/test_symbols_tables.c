#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "symbols/jit_map.h"
#include "symbols/ranges.h"
#include "symbols/source.h"
#include "symbols/table.h"
#include "unit.h"

static const char *name_at(const struct symbol_table *table, uint64_t address) {
    const struct symbol *symbol = symbol_table_find(table, address);
    return symbol ? symbol->name : "(none)";
}

UNIT_TEST(symbols_aliases_are_chosen_as_perf_does) {
    static const struct symbol symbols[] = {
        {0x300, 0x310, "malloc", SYMBOL_GLOBAL, true},
        {0x300, 0x310, "__libc_malloc", SYMBOL_GLOBAL, true},
        {0x200, 0x210, "read", SYMBOL_WEAK, true},
        {0x200, 0x210, "__read", SYMBOL_LOCAL, true},
        {0x100, 0x900, "label", SYMBOL_GLOBAL, false},
        {0x100, 0x110, "short", SYMBOL_LOCAL, true},
        {0x100, 0x110, "longest", SYMBOL_LOCAL, true},
        {0x280, 0x900, "unsized", SYMBOL_LOCAL, false},
    };
    struct symbol_table table = {0};
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        vector_push(&table.symbols, symbols[i]);
    symbol_table_finish(&table);
    assert_string_equal(name_at(&table, 0x100), "longest");
    assert_string_equal(name_at(&table, 0x110), "(none)");
    assert_string_equal(name_at(&table, 0x20f), "__read");
    assert_string_equal(name_at(&table, 0x2ff), "unsized");
    assert_string_equal(name_at(&table, 0x300), "malloc");
    assert_string_equal(name_at(&table, 0x310), "(none)");
    symbol_table_free(&table);
}

UNIT_TEST(symbols_kallsyms_names_code_only) {
    static const char text[] = "0000000000000000 T hidden\n"
                               "ffffffff81000000 T _text\n"
                               "ffffffff81000000 T startup_64\n"
                               "ffffffff81000100 d data\n"
                               "ffffffffc0001000 t poll\t[driver]\r\n"
                               "ffffffff81000200 W weak\n"
                               "not a line";
    struct symbol_table table = {0};
    symbol_table_parse_kallsyms(&table, text, strlen(text));
    assert_int_equal(table.symbols.count, 3);
    assert_string_equal(name_at(&table, 0xffffffff810001ff), "startup_64");
    assert_string_equal(name_at(&table, 0xffffffffb0000000), "(none)");
    assert_string_equal(name_at(&table, 0xffffffffc0001010), "poll");
    symbol_table_free(&table);
}

UNIT_TEST(symbols_ranges_agree_with_a_linear_search) {
    uint64_t seed = 2;
    for (int round = 0; round < 200; round++) {
        ranges all = {0};
        for (size_t i = 0; i < 30; i++) {
            uint64_t start = unit_random(&seed, 200);
            ranges_add_code(&all, start, start + unit_random(&seed, 40), i);
        }
        ranges_finish(&all);
        for (uint64_t address = 0; address < 250; address++) {
            const struct range *expected = NULL;
            vector_each (range, &all)
                if (range->start <= address && address < range->end)
                    expected = range;
            assert_ptr_equal(ranges_find(&all, address), expected);
        }
        vector_free(&all);
    }
}

UNIT_TEST(symbols_jit_map_follows_a_growing_file) {
    char *path = memory_format("/tmp/perf-%d.map", getpid());
    struct jit_map *map = jit_map_create(getpid(), true);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    setbuf(file, NULL);
    assert_false(jit_map_refresh(map));
    unlink(path);
    fputs("10000 100000 JS:*big function (a.js:1)\r\nnonsense\n0x103f0 0x20 ne", file);
    assert_true(jit_map_refresh(map));
    assert_string_equal(jit_map_find(map, 0x10400), "JS:*big function (a.js:1)");
    fputs("wer\n", file);
    assert_true(jit_map_refresh(map));
    assert_string_equal(jit_map_find(map, 0x103f0), "newer");
    assert_string_equal(jit_map_find(map, 0x1040f), "newer");
    assert_string_equal(jit_map_find(map, 0x10410), "JS:*big function (a.js:1)");
    assert_null(jit_map_find(map, 0x110000));
    fputs("10000 8000 newest\n", file);
    assert_true(jit_map_refresh(map));
    assert_string_equal(jit_map_find(map, 0x10400), "newest");
    fclose(file);
    jit_map_free(map);
    free(path);
}

UNIT_TEST(symbols_source_is_found_by_the_tail_of_its_path) {
    vector_text folders = {0};
    vector_push(&folders, memory_text(unit_source_path("tests/known/elf/cpu_workload")));
    struct source source;
    struct error error;
    assert_true(source_read(&source, "/build/bot/src/heap_helper.cc", &folders, &error));
    assert_non_null(strstr(source.path, "tests/known/src/heap_helper.cc"));
    assert_int_equal(source.lines.count, 9);
    source_free(&source);
    assert_false(source_read(&source, "/build/bot/src/absent.cc", &folders, &error));
    assert_non_null(strstr(error.message, "absent.cc is not on this machine"));
    vector_free_texts(&folders);
}
