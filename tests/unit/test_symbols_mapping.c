#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "symbols/mapping.h"
#include "unit.h"

static struct mapping *load(const char *text, size_t size, struct error *error) {
    int fd = file_open_scratch(error);
    assert_true(file_write_all(fd, text, size));
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct mapping *mapping = mapping_load(path, error);
    close(fd);
    return mapping;
}

static const char *renamed(struct mapping *mapping, struct profile *profile, const char *name,
                           uint32_t flags) {
    struct frame frame = {.flags = flags, .given.name = profile_intern(profile, name)};
    frame_id id = stacks_frame(&profile->stacks, &frame);
    mapping_apply(mapping, profile);
    size_t count;
    return profile_text(profile, stacks_locations(&profile->stacks, id, &count)->name);
}

UNIT_TEST(symbols_mapping_renames_frames_as_they_arrive) {
    static const char text[] = "\xef\xbb\xbf# compiler: R8\r\n"
                               "com.example.Scene -> a.b:\r\n"
                               "    int count -> a\r\n"
                               "    1:4:void com.example.Node.draw():20:23 -> a\r\n"
                               "    1:4:void render(int):10 -> a\r\n"
                               "\r\n"
                               "    void access$000() -> a\r\n"
                               "      # {\"id\":\"com.android.tools.r8.synthesized\"}\r\n"
                               "    void com.example.Moved.here() -> b\r\n"
                               "    void first() -> c\r\n"
                               "    void second(int) -> c\r\n"
                               "garbage\r\n"
                               "com.example.Kept -> com.example.Kept:";
    static const char *const cases[][2] = {
        {"a.b.a", "com.example.Scene.render"},
        {"void a.b.a(int)", "void com.example.Scene.render(int)"},
        {"a.b.b", "com.example.Moved.here"},
        {"a.b.c", "com.example.Scene.second"},
        {"a.b.run", "com.example.Scene.run"},
        {"a.c.a", "a.c.a"},
        {"com.example.Kept.run", "com.example.Kept.run"},
    };
    struct mapping *mapping = load(text, strlen(text), NULL);
    struct profile *profile = profile_create();
    assert_string_equal(renamed(mapping, profile, "a.b.a", 0), "a.b.a");
    assert_int_equal(health_count(&profile->health, "mapping-unused"), 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(renamed(mapping, profile, cases[i][0], FRAME_JAVA), cases[i][1]);
    assert_int_equal(health_count(&profile->health, "mapping-applied"), 5);
    assert_int_equal(health_count(&profile->health, "mapping-unused"), 0);
    assert_int_equal(health_count(&profile->health, "mapping-ambiguous"), 1);
    assert_int_equal(health_count(&profile->health, "mapping-lines-skipped"), 1);
    profile_free(profile);
    mapping_free(mapping);
}

UNIT_TEST(symbols_mapping_refuses_other_files) {
    struct error error;
    assert_null(load("main;work 3\n", 12, &error));
    assert_non_null(strstr(error.message, "has no line like"));
    assert_null(load("\xff\xfe-\0>\0", 6, &error));
    assert_non_null(strstr(error.message, "UTF-16"));
}

UNIT_TEST(symbols_mapping_takes_lines_that_end_in_a_carriage_return) {
    static const char text[] = "# R8\rcom.example.Scene -> a.b:\r    void draw() -> a\rx.Y -> c:\r";
    struct mapping *mapping = load(text, strlen(text), NULL);
    assert_non_null(mapping);
    struct profile *profile = profile_create();
    assert_string_equal(renamed(mapping, profile, "a.b.a", FRAME_JAVA), "com.example.Scene.draw");
    assert_string_equal(renamed(mapping, profile, "c.run", FRAME_JAVA), "x.Y.run");
    profile_free(profile);
    mapping_free(mapping);
}
