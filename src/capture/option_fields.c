/* One capture option's value: parsed, printed, copied and checked against a device. */
#include "capture/option_fields.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/units.h"

struct multiple {
    const char *name;
    int64_t factor;
};

static const struct multiple byte_multiples[] = {
    {"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"", 1}};
static const struct multiple time_multiples[] = {
    {"h", 3600 * NS_PER_SECOND}, {"m", 60 * NS_PER_SECOND}, {"s", NS_PER_SECOND},
    {"ms", NS_PER_MS},           {"us", NS_PER_US},         {"ns", 1}};

static void *place(const struct option_row *row, const struct capture_options *options) {
    return (char *)options + row->offset;
}

/* Exact, unlike units_format(), so that the text parses back to the same number. */
static struct quantity format_exactly(enum capture_field_kind kind, int64_t value) {
    static const struct multiple plain = {"", 1};
    const struct multiple *multiple = kind == FIELD_BYTES      ? byte_multiples
                                      : kind == FIELD_DURATION ? time_multiples
                                                               : &plain;
    while (value % multiple->factor)
        multiple++;
    struct quantity result;
    snprintf(result.text, sizeof result.text, "%" PRId64 "%s", value / multiple->factor,
             multiple->name);
    return result;
}

static bool parse_number(const struct capture_field *field, const char *text, int64_t *number,
                         struct error *error) {
    if (field->kind == FIELD_COUNT)
        return units_parse_integer(text, field->least, field->most, number, error);
    if (!(field->kind == FIELD_BYTES ? units_parse_bytes : units_parse_duration)(text, number,
                                                                                 error))
        return false;
    return (*number >= field->least && *number <= field->most) ||
           error_set(error, "'%s' is out of range: give from %s to %s", text,
                     format_exactly(field->kind, field->least).text,
                     format_exactly(field->kind, field->most).text);
}

bool capture_field_apply(const struct option_row *row, void *target, const char *value,
                         struct error *error) {
    const struct capture_field *field = capture_field_of(row);
    if (field->check && !field->check(value, error))
        return false;
    if (field->kind == FIELD_SWITCH)
        return option_set_flag(row, target, value, error);
    if (field->kind == FIELD_CHOICE) {
        struct option_row choice = {.offset = row->offset, .details = field->choices};
        return option_set_choice(&choice, target, value, error);
    }
    if (field->kind == FIELD_TEXT) {
        if (!*value)
            return error_set(error, "the value is empty: give %s", row->value_name);
        char *copy = memory_text(value);
        capture_field_clear(row, target);
        *(char **)place(row, target) = copy;
        return true;
    }
    int64_t number;
    if (!parse_number(field, value, &number, error))
        return false;
    *(int64_t *)place(row, target) = number;
    return true;
}

static size_t value_size(const struct option_row *row) {
    static const size_t sizes[] = {[FIELD_SWITCH] = sizeof(bool),
                                   [FIELD_COUNT] = sizeof(int64_t),
                                   [FIELD_BYTES] = sizeof(int64_t),
                                   [FIELD_CHOICE] = sizeof(int),
                                   [FIELD_DURATION] = sizeof(int64_t),
                                   [FIELD_TEXT] = sizeof(char *),
                                   [FIELD_SPEC] = 0};
    return sizes[capture_field_of(row)->kind];
}

bool capture_field_is_given(const struct option_row *row, const struct capture_options *options) {
    static const int64_t zero;
    return memcmp(place(row, options), &zero, value_size(row)) != 0;
}

char *capture_field_text(const struct option_row *row, const struct capture_options *options) {
    const struct capture_field *field = capture_field_of(row);
    const void *value = place(row, options);
    if (!capture_field_is_given(row, options))
        return NULL;
    switch (field->kind) {
    case FIELD_SWITCH:
        return memory_text("on");
    case FIELD_CHOICE:
        return memory_text(field->choices[*(const int *)value]);
    case FIELD_TEXT:
        return memory_text(*(char *const *)value);
    default:
        return memory_text(format_exactly(field->kind, *(const int64_t *)value).text);
    }
}

void capture_field_clear(const struct option_row *row, struct capture_options *options) {
    if (capture_field_of(row)->kind == FIELD_TEXT)
        free(*(char **)place(row, options));
    memset(place(row, options), 0, value_size(row));
}

void capture_field_copy(const struct option_row *row, struct capture_options *to,
                        const struct capture_options *from) {
    capture_field_clear(row, to);
    if (capture_field_of(row)->kind == FIELD_TEXT)
        *(char **)place(row, to) = capture_field_text(row, from);
    else
        memcpy(place(row, to), place(row, from), value_size(row));
}

const struct option_row *capture_field_find(const char *name) {
    capture_field_each (row)
        if (strcasecmp(row->name, name) == 0)
            return row;
    return NULL;
}

enum capture_source capture_source_find(const char *name) {
    const struct option_row *row = capture_field_find(name);
    size_t index = row ? row->offset - offsetof(struct capture_options, sources) : SOURCE_COUNT;
    return (enum capture_source)MIN(index, (size_t)SOURCE_COUNT);
}

const struct option_row *capture_source_row(enum capture_source source) {
    return capture_field_find("sched") + source;
}

const char *capture_section_title(enum capture_section section) {
    static const char *const titles[] = {
        [SECTION_TARGET] = "Target",   [SECTION_RUN] = "Recorder", [SECTION_GENERAL] = "General",
        [SECTION_CPU] = "CPU",         [SECTION_HEAP] = "Heap",    [SECTION_SYSTEM] = "System",
        [SECTION_BUFFERS] = "Perfetto"};
    return titles[section];
}

int capture_android_release(int api_level) {
    static const int first_level_of[] = {[4] = 14, [5] = 21,  [6] = 23,  [7] = 24, [8] = 26,
                                         [9] = 28, [10] = 29, [11] = 30, [12] = 31};
    if (api_level >= 33)
        return api_level - 20;
    int release = 12;
    while (release > 4 && api_level < first_level_of[release])
        release--;
    return release;
}

bool capture_field_is_available(const struct option_row *row,
                                const struct capture_platform *platform, struct error *why) {
    const struct capture_field *field = capture_field_of(row);
    if (!platform->is_android)
        return !field->android_api_level || error_set(why, "needs an Android device");
    /* Linux has a heap profiler of its own, so these rows do not say "Android only". */
    int needed = MAX(field->android_api_level, field->section == SECTION_HEAP ? 29 : 0);
    if (platform->api_level && platform->api_level < needed)
        return error_set(why, "needs Android %d or later, and this device runs Android %d",
                         capture_android_release(needed),
                         capture_android_release(platform->api_level));
    return !(field->needs_debug_build && platform->is_user_build) ||
           error_set(why, "needs a userdebug build, and this device runs a user build");
}

void capture_list_split(const char *list, vector_text *items) {
    static const char separators[] = ", \t\r\n";
    while (list && *(list += strspn(list, separators))) {
        size_t length = strcspn(list, separators);
        vector_push(items, memory_text_sized(list, length));
        list += length;
    }
}
