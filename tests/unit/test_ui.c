#include <string.h>

#include "base/file.h"
#include "ui/actions/actions.h"
#include "ui/toolkit/input.h"
#include "ui/toolkit/list.h"
#include "unit.h"

static void assert_in_manual(const char *manual, const struct action_table *table) {
    for (size_t i = 0; i < table->count; i++) {
        struct buffer row = {0};
        buffer_append_text(&row, "| `");
        for (const char *next = table->rows[i].keys; *next; next++)
            buffer_format(&row, *next == ' ' ? "` `" : "%c", *next);
        buffer_format(&row, "` | %s |", table->rows[i].help);
        if (!strstr(manual, buffer_text(&row)))
            fail_msg("docs/screen.md lacks the row: %s", buffer_text(&row));
        buffer_free(&row);
    }
}

UNIT_TEST(screen_manual_has_every_key) {
    struct buffer manual = {0};
    assert_true(file_read_all(unit_source_path("docs/screen.md"), 1 << 20, &manual, NULL));
    assert_in_manual(buffer_text(&manual), &movement_keys);
    for (const struct action_table *const *table = shared_actions; *table; table++)
        assert_in_manual(buffer_text(&manual), *table);
    for (size_t tab = 0; tab < TAB_COUNT; tab++)
        assert_in_manual(buffer_text(&manual), &tabs[tab].view->actions);
    buffer_free(&manual);
}

UNIT_TEST(screen_list_keeps_its_cursor_in_sight) {
    uint64_t seed = 7;
    struct list list = {0};
    for (int step = 0; step < 10000; step++) {
        if (step % 5 == 0)
            list_place(&list, (struct box){.height = 1 + (int)unit_random(&seed, 20)},
                       unit_random(&seed, 60));
        list_move(&list, (enum movement)unit_random(&seed, MOVE_NONE + 1));
        assert_int_equal(list_end(&list) - list.top, MIN(list.count, (size_t)list.box.height));
        if (list.count)
            assert_in_range(list.cursor, list.top, list_end(&list) - 1);
    }
}

UNIT_TEST(screen_input_edits_whole_characters) {
    static const int keys[] = {PRESS_LEFT,        PRESS_BACKSPACE, U'描', PRESS_HOME,
                               PRESS_DELETE,      PRESS_END,       ' ',   'x',
                               PRESS_CONTROL('w')};
    struct input input;
    input_set(&input, "äöü");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_true(input_press(&input, keys[i]));
    assert_string_equal(input.text, "描ü ");
    assert_false(input_press(&input, PRESS_ENTER));
}
