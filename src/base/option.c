#include "base/option.h"

#include <strings.h>

#include "base/buffer.h"
#include "base/units.h"
#include "base/vector.h"

static void *field(const struct option_row *row, void *target) {
    return (char *)target + row->offset;
}

bool option_set_flag(const struct option_row *row, void *target, const char *value,
                     struct error *error) {
    *(bool *)field(row, target) = true;
    return true;
}

bool option_set_text(const struct option_row *row, void *target, const char *value,
                     struct error *error) {
    *(const char **)field(row, target) = value;
    return true;
}

bool option_add_text(const struct option_row *row, void *target, const char *value,
                     struct error *error) {
    vector_text *texts = field(row, target);
    vector_push(texts, memory_text(value));
    return true;
}

bool option_set_count(const struct option_row *row, void *target, const char *value,
                      struct error *error) {
    return units_parse_integer(value, 0, INT32_MAX, field(row, target), error);
}

bool option_set_choice(const struct option_row *row, void *target, const char *value,
                       struct error *error) {
    const char *const *names = row->details;
    for (int i = 0; names[i]; i++) {
        if (strcasecmp(names[i], value) == 0) {
            *(int *)field(row, target) = i;
            return true;
        }
    }
    struct buffer list = {0};
    for (int i = 0; names[i]; i++)
        buffer_format(&list, "%s%s", i ? ", " : "", names[i]);
    error_set(error, "'%s' is not one of %s", value, buffer_text(&list));
    buffer_free(&list);
    return false;
}
