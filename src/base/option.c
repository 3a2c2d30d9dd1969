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

int option_choose(const char *value, const char *(*name_at)(const void *context, int index),
                  const void *context, struct error *error) {
    for (int i = 0; name_at(context, i); i++)
        if (strcasecmp(name_at(context, i), value) == 0)
            return i;
    struct buffer list = {0};
    for (int i = 0; name_at(context, i); i++)
        buffer_format(&list, "%s%s", i ? ", " : "", name_at(context, i));
    error_set(error, "'%s' is not one of %s", value, buffer_text(&list));
    buffer_free(&list);
    return -1;
}

static const char *listed_name(const void *names, int index) {
    return ((const char *const *)names)[index];
}

bool option_set_choice(const struct option_row *row, void *target, const char *value,
                       struct error *error) {
    int index = option_choose(value, listed_name, row->details, error);
    if (index >= 0)
        *(int *)field(row, target) = index;
    return index >= 0;
}
