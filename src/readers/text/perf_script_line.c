#include "readers/text/perf_script_line.h"

#include <string.h>

#include "base/clock.h"

enum {
    /* This bounds the search for the fields after the command. */
    MOST_COMMAND_WORDS = 16,
    MOST_REMARKS = 3,
};

static struct line part(struct line line, size_t start, size_t end) {
    return (struct line){line.text + start, end - start};
}

static bool equals(struct line line, const char *text) {
    return line.length == strlen(text) && line_ends_with(line, text);
}

/* The module may hold brackets of its own, as in "(/lib/x.so (deleted))". */
static struct line take_module(struct line *line) {
    int depth = 0;
    for (size_t i = line->length; line_ends_with(*line, ")") && i--;) {
        depth += (line->text[i] == ')') - (line->text[i] == '(');
        if (depth)
            continue;
        if (i && !line_is_blank_at(*line, i - 1))
            break;
        struct line module = part(*line, i + 1, line->length - 1);
        *line = line_trimmed(part(*line, 0, i));
        return module;
    }
    return part(*line, 0, 0);
}

bool script_parse_frame(struct line line, struct script_frame *frame) {
    line = line_trimmed(line);
    *frame = (struct script_frame){0};
    if (!line_to_number(line_take_first_word(&line), 16, &frame->address))
        return false;
    frame->module = take_module(&line);
    frame->is_inlined = equals(frame->module, "inlined");
    if (frame->is_inlined || equals(frame->module, "[unknown]") || equals(frame->module, "unknown"))
        frame->module.length = 0;
    const char *plus = memrchr(line.text, '+', line.length);
    size_t offset_at = plus ? (size_t)(plus - line.text) : line.length;
    if (plus && offset_at + 3 < line.length && plus[1] == '0' && plus[2] == 'x' &&
        line_to_number(part(line, offset_at + 3, line.length), 16, &(uint64_t){0}))
        line.length = offset_at;
    frame->symbol = equals(line, "[unknown]") ? part(line, 0, 0) : line;
    return true;
}

bool script_is_surely_a_frame(struct line line) {
    struct script_frame frame;
    /* Few words are long and all hexadecimal, though "add" and "face" are. */
    return script_parse_frame(line, &frame) && frame.address > UINT16_MAX;
}

static bool parse_id(struct line word, int64_t *id) {
    uint64_t number = 0;
    if (!equals(word, "-1") && (!line_to_number(word, 10, &number) || number > UINT32_MAX))
        return false;
    *id = word.text[0] == '-' ? -1 : (int64_t)number;
    return true;
}

/* One number alone is the thread's. */
static bool parse_ids(struct line word, struct script_header *header) {
    const char *slash = memchr(word.text, '/', word.length);
    size_t at = slash ? (size_t)(slash - word.text) : 0;
    return (!slash || parse_id(part(word, 0, at), &header->pid)) &&
           parse_id(part(word, slash ? at + 1 : 0, word.length), &header->tid);
}

static bool parse_cpu(struct line word, struct script_header *header) {
    int64_t cpu;
    if (word.length < 3 || word.text[0] != '[' || !line_ends_with(word, "]") ||
        !parse_id(part(word, 1, word.length - 1), &cpu))
        return false;
    header->cpu = (uint32_t)cpu;
    return true;
}

static bool parse_time(struct line word, struct script_header *header) {
    const char *point = memchr(word.text, '.', word.length);
    size_t at = point ? (size_t)(point - word.text) : 0;
    uint64_t seconds, fraction;
    if (!point || !line_ends_with(word, ":") || word.length - at - 2 > 9 ||
        !line_to_number(part(word, 0, at), 10, &seconds) ||
        !line_to_number(part(word, at + 1, word.length - 1), 10, &fraction) ||
        seconds >= INT64_MAX / NS_PER_SECOND)
        return false;
    for (size_t digits = word.length - at - 2; digits < 9; digits++)
        fraction *= 10;
    header->time_ns = (int64_t)seconds * NS_PER_SECOND + (int64_t)fraction;
    return true;
}

static bool take_field(struct line *line, struct script_header *header,
                       bool (*parse)(struct line, struct script_header *)) {
    struct line rest = *line;
    struct script_header parsed = *header;
    if (!parse(line_take_first_word(&rest), &parsed))
        return false;
    *line = rest;
    *header = parsed;
    return true;
}

static bool parse_period(struct line word, struct script_header *header) {
    header->has_period = line_to_number(word, 10, &header->period);
    return header->has_period;
}

static bool parse_event(struct line word, struct script_header *header) {
    if (word.length < 2 || !line_ends_with(word, ":") || parse_time(word, header))
        return false;
    header->event = part(word, 0, word.length - 1);
    return true;
}

/* The letters of `misc`, or the date or the time of `tod`. */
static bool parse_remark(struct line word, struct script_header *header) {
    bool is_misc = true, is_clock = !line_ends_with(word, ":");
    for (size_t i = 0; i < word.length; i++) {
        is_misc &= strchr("KUHGgMESp", word.text[i]) != NULL;
        is_clock &= strchr("0123456789-:.", word.text[i]) != NULL;
    }
    return word.length && (is_misc || (is_clock && word.length >= sizeof "2000-01-01" - 1 &&
                                       !line_to_number(word, 10, &(uint64_t){0})));
}

static bool take_time(struct line *fields, bool has_ids, struct script_header *header) {
    struct line rest = *fields;
    for (int i = 0; has_ids && i < MOST_REMARKS; i++)
        take_field(&rest, header, parse_remark);
    if (!take_field(&rest, header, parse_time))
        return false;
    *fields = rest;
    return true;
}

/* What follows the command. */
static bool parse_fields(struct line fields, struct line command, struct script_header *header) {
    *header = (struct script_header){
        .command = command, .pid = -1, .tid = -1, .time_ns = -1, .period = 1, .cpu = UINT32_MAX};
    bool has_ids = take_field(&fields, header, parse_ids);
    take_field(&fields, header, parse_cpu);
    bool has_time = take_time(&fields, has_ids, header);
    struct line after_period = fields;
    struct script_header with_period = *header;
    /* A number is the period before an event, an address or the end; else it is an address. */
    if (take_field(&after_period, &with_period, parse_period) &&
        (!after_period.length || take_field(&after_period, &with_period, parse_event) ||
         (has_time && script_is_surely_a_frame(after_period)))) {
        *header = with_period;
        fields = after_period;
    } else {
        take_field(&fields, header, parse_event);
    }
    header->rest = fields;
    return has_time || (has_ids && (header->event.length || !fields.length));
}

bool script_parse_header(struct line line, struct script_header *header) {
    bool is_indented = line.length && line_is_blank_at(line, 0), has_untimed = false;
    struct script_header candidate;
    line = line_trimmed(line);
    struct line fields = line;
    /* A command may end in a number, so the reading that has a time wins. */
    for (int words = 0; words < MOST_COMMAND_WORDS && fields.length;
         words++, line_take_first_word(&fields)) {
        if (!parse_fields(fields, line_trimmed(part(line, 0, (size_t)(fields.text - line.text))),
                          &candidate))
            continue;
        if (candidate.time_ns >= 0) {
            *header = candidate;
            return true;
        }
        if (!has_untimed && !is_indented && words)
            *header = candidate;
        has_untimed |= !is_indented && words;
    }
    return has_untimed;
}
