/* Folded stacks: one "root;...;leaf WEIGHT" a line. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "readers/text/lines.h"

enum {
    FRAMES_OF_A_HUGE_LINE = 100
};

struct known_frame {
    size_t end; /* of its name, in the previous stack */
    callsite_id callsite;
};

struct folded {
    struct lines lines;
    struct profile *profile;
    struct samples *samples;
    vector_u32 frames; /* by name */
    /* Files are nearly always sorted, so a stack starts as the previous one did. */
    struct buffer previous;
    VECTOR(struct known_frame) previous_frames;
    int64_t rounded_count, paired_count, magnitudes;
};

static bool is_ignored(struct line line) {
    return !line.length ||
           (line.text[0] == '#' && (line.length == 1 || !memchr(line.text, ';', line.length)));
}

static struct line unquoted(struct line line) {
    bool is_quoted = line.length > 2 && line.text[0] == '"' && line.text[line.length - 1] == '"';
    return is_quoted && !memchr(line.text + 1, '"', line.length - 2)
               ? (struct line){line.text + 1, line.length - 2}
               : line;
}

/* "1,234" is not taken, since it can mean two things. */
static bool parse_weight(struct line word, int64_t *weight, bool *is_rounded) {
    word = unquoted(word);
    bool is_negative = word.length && word.text[0] == '-';
    size_t sign = is_negative || (word.length && word.text[0] == '+');
    uint64_t size;
    *is_rounded = false;
    if (line_to_number((struct line){word.text + sign, word.length - sign}, 10, &size) &&
        size <= INT64_MAX) {
        *weight = is_negative ? -(int64_t)size : (int64_t)size;
        return true;
    }
    char digits[48] = "", *rest;
    memcpy(digits, word.text, word.length < sizeof digits ? word.length : 0);
    long double number = strtold(digits, &rest);
    if (rest == digits || *rest || digits[strspn(digits, "0123456789.eE+-")] ||
        fabsl(number) >= 0x1p63L - 1)
        return false;
    *weight = llroundl(number);
    *is_rounded = (long double)*weight != number;
    return true;
}

static bool split(struct line line, struct line *stack, int64_t *weight, bool *is_rounded) {
    *stack = unquoted(line);
    bool has_weight = parse_weight(line_take_last_word(stack), weight, is_rounded);
    *stack = unquoted(*stack);
    return has_weight;
}

/* The scripts that make these files mark a frame's kind with a suffix. */
static uint32_t flags_of(struct line name) {
    if (line_ends_with(name, "_[k]"))
        return FRAME_KERNEL;
    if (line_ends_with(name, "_[i]"))
        return FRAME_INLINED;
    return line_looks_like_java(name) ? FRAME_JAVA : 0;
}

static frame_id frame_for(struct folded *folded, struct line name) {
    string_id id = pool_intern(&folded->profile->strings, name.text, name.length);
    vector_extend(&folded->frames, (size_t)id + 1);
    if (!folded->frames.items[id])
        folded->frames.items[id] = stacks_frame(
            &folded->profile->stacks, &(struct frame){.flags = flags_of(name), .given.name = id});
    return folded->frames.items[id];
}

static size_t common_length(const uint8_t *a, const char *b, size_t limit) {
    size_t length = 0;
    while (length + 16 <= limit && memcmp(a + length, b + length, 16) == 0)
        length += 16;
    while (length < limit && a[length] == (uint8_t)b[length])
        length++;
    return length;
}

static callsite_id callsite_for(struct folded *folded, struct line stack) {
    size_t common =
        common_length(folded->previous.bytes, stack.text, MIN(folded->previous.size, stack.length));
    while (folded->previous_frames.count && vector_last(&folded->previous_frames).end >= common)
        folded->previous_frames.count--;
    struct known_frame frame = folded->previous_frames.count ? vector_last(&folded->previous_frames)
                                                             : (struct known_frame){0};
    for (size_t start = frame.callsite ? frame.end + 1 : 0; start < stack.length;
         start = frame.end + 1) {
        const char *separator = memchr(stack.text + start, ';', stack.length - start);
        frame.end = separator ? (size_t)(separator - stack.text) : stack.length;
        struct line name = line_trimmed((struct line){stack.text + start, frame.end - start});
        if (!name.length)
            continue;
        frame.callsite =
            stacks_callsite(&folded->profile->stacks, frame.callsite, frame_for(folded, name));
        vector_push(&folded->previous_frames, frame);
    }
    folded->previous.size = common;
    buffer_append(&folded->previous, stack.text + common, stack.length - common);
    return frame.callsite;
}

static bool take_line(void *context, struct line line) {
    struct folded *folded = context;
    struct line stack;
    int64_t weight;
    bool is_rounded;
    if (is_ignored(line_trimmed(line)))
        return true;
    if (!split(line_trimmed(line), &stack, &weight, &is_rounded))
        return false;
    folded->rounded_count += is_rounded;
    folded->magnitudes = saturating_add(folded->magnitudes, magnitude(weight));
    samples_add(folded->samples, (struct sample){.callsite = callsite_for(folded, stack)}, &weight);
    folded->paired_count +=
        parse_weight(line_take_last_word(&stack), &weight, &is_rounded) && stack.length;
    return true;
}

struct votes {
    size_t stacks, others;
};

static bool vote(void *context, struct line line) {
    struct votes *votes = context;
    struct line stack;
    if (is_ignored(line_trimmed(line)))
        return true;
    bool is_stack = split(line_trimmed(line), &stack, &(int64_t){0}, &(bool){0}) && stack.length;
    /* A line with a separator is better evidence than one that merely ends in a number. */
    votes->stacks += !is_stack ? 0 : memchr(stack.text, ';', stack.length) ? 4 : 1;
    votes->others += !is_stack;
    return true;
}

static bool recognise(const uint8_t *head, size_t size, bool is_all) {
    struct votes votes = {0};
    if (!lines_preview(head, size, is_all, vote, &votes))
        return false;
    if (votes.stacks || votes.others || size < FORMAT_HEAD_BYTES)
        return votes.stacks && votes.stacks >= votes.others;
    size_t separators = 0;
    for (size_t i = 0; i < size; i++)
        separators += head[i] == ';';
    return separators >= FRAMES_OF_A_HUGE_LINE;
}

static void *open_folded(const struct read_context *context) {
    struct folded *folded = memory_zeroed(1, sizeof *folded);
    struct profile *profile = folded->profile = context->profile;
    folded->lines =
        (struct lines){take_line, folded, profile, "a stack, a space and a plain number"};
    folded->samples = profile_add_samples(profile, SAMPLES_UNTIMED, 1);
    profile_add_metric(profile, (struct metric){"samples", "count", METRIC_FLOW, folded->samples});
    return folded;
}

static bool feed(void *folded, const uint8_t *bytes, size_t size, struct error *error) {
    return lines_feed(&((struct folded *)folded)->lines, bytes, size, error);
}

static bool finish(void *context, struct error *error) {
    struct folded *folded = context;
    lines_finish(&folded->lines);
    int64_t count = (int64_t)folded->samples->rows.count;
    health_add(&folded->profile->health, "rounded-weights", SEVERITY_WARNING, folded->rounded_count,
               "These weights were rounded to whole numbers. Write them in a smaller unit to keep "
               "their fractions.");
    if (count > 1 && folded->paired_count == count)
        health_add(&folded->profile->health, "two-weights", SEVERITY_WARNING, count,
                   "Every line ends in two numbers, as in a folded difference. The last is the "
                   "weight, and the other stays in the name. "
                   "To compare, give the two profiles to 'stacktop diff'.");
    if (folded->magnitudes == INT64_MAX)
        return error_set(error, "its weights add up to 2^63 or more, which is past the limit");
    return count || error_set(error, "it has no line that is a stack, a space and a number");
}

static void close_folded(void *context) {
    struct folded *folded = context;
    lines_free(&folded->lines);
    vector_free(&folded->frames);
    buffer_free(&folded->previous);
    vector_free(&folded->previous_frames);
    free(folded);
}

const struct format folded_format = {"folded", recognise, open_folded, feed, finish, close_folded};
