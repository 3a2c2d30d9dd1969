#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"

struct multiple {
    const char *name;
    double factor;
};

static const struct multiple shown_bytes[] = {{"B", 1},        {"KiB", 0x1p10}, {"MiB", 0x1p20},
                                              {"GiB", 0x1p30}, {"TiB", 0x1p40}, {0}};
static const struct multiple shown_times[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {0}};
static const struct multiple typed_bytes[] = {
    {"", 1},        {"b", 1},        {"k", 0x1p10}, {"kb", 0x1p10}, {"kib", 0x1p10}, {"m", 0x1p20},
    {"mb", 0x1p20}, {"mib", 0x1p20}, {"g", 0x1p30}, {"gb", 0x1p30}, {"gib", 0x1p30}, {0}};
static const struct multiple typed_times[] = {
    {"ns", 1},    {"us", 1e3}, {"\u00b5s", 1e3}, {"ms", 1e6},   {"s", 1e9},
    {"sec", 1e9}, {"m", 60e9}, {"min", 60e9},    {"h", 3600e9}, {0}};

static struct quantity format_scaled(const char *sign, int64_t size, const struct multiple *scale) {
    while (scale[1].name && (double)size >= scale[1].factor)
        scale++;
    double scaled = (double)size / scale->factor;
    int decimals = scale->factor == 1 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
    struct quantity result;
    snprintf(result.text, sizeof result.text, "%s%.*f %s", sign, decimals, scaled, scale->name);
    return result;
}

static struct quantity format_grouped(const char *sign, int64_t size) {
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRId64, size);
    struct quantity result = {0};
    char *next = stpcpy(result.text, sign);
    for (int i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return result;
}

const char *units_usual_name(const char *unit) {
    return strcmp(unit, "nanoseconds") == 0 ? "ns" : unit;
}

static struct quantity format_signed(int64_t value, const char *unit, const char *plus) {
    const char *sign = value < 0 ? "-" : value > 0 ? plus : "";
    if (strcmp(unit, "bytes") == 0)
        return format_scaled(sign, magnitude(value), shown_bytes);
    if (strcmp(units_usual_name(unit), "ns") == 0)
        return format_scaled(sign, magnitude(value), shown_times);
    return format_grouped(sign, magnitude(value));
}

struct quantity units_format(int64_t value, const char *unit) {
    return format_signed(value, unit, "");
}

struct quantity units_format_change(int64_t value, const char *unit) {
    return format_signed(value, unit, "+");
}

struct quantity units_format_share(int64_t part, int64_t whole) {
    struct quantity result;
    snprintf(result.text, sizeof result.text, "%.1f%%",
             whole ? 100.0 * (double)part / (double)whole : 0.0);
    return result;
}

static bool parse_scaled(const char *text, const struct multiple *scale, int64_t *value) {
    char *rest;
    long double number = strtold(text, &rest);
    if (rest == text || !(number >= 0) || memchr(text, 'x', (size_t)(rest - text)))
        return false;
    rest += strspn(rest, " \t");
    size_t length = strcspn(rest, " \t\r\n");
    if (rest[length + strspn(rest + length, " \t\r\n")])
        return false;
    if (number == 0 && !length) {
        *value = 0;
        return true;
    }
    for (; scale->name; scale++) {
        if (strlen(scale->name) != length || strncasecmp(scale->name, rest, length) != 0)
            continue;
        if (number * scale->factor >= 0x1p62L)
            return false;
        *value = llroundl(number * scale->factor);
        return true;
    }
    return false;
}

bool units_parse_duration(const char *text, int64_t *duration_ns, struct error *error) {
    return parse_scaled(text, typed_times, duration_ns) ||
           error_set(error,
                     "'%s' is not a time: give a number and a unit, such as 250ms, 10s or 2m",
                     text);
}

bool units_parse_bytes(const char *text, int64_t *bytes, struct error *error) {
    return parse_scaled(text, typed_bytes, bytes) ||
           error_set(error, "'%s' is not a size: give bytes, or a number with KiB, MiB or GiB",
                     text);
}

bool units_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value,
                         struct error *error) {
    char *rest;
    errno = 0;
    int64_t number = strtoll(text, &rest, 10);
    if (errno || rest == text || rest[strspn(rest, " \t\r\n")] || number < least || number > most)
        return error_set(error, "'%s' is not a whole number from %" PRId64 " to %" PRId64, text,
                         least, most);
    *value = number;
    return true;
}
