#include "symbols/mapping.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "symbols/span.h"

#define LARGEST_MAPPING ((size_t)INT32_MAX)

struct method {
    const char *original; /* with its class, which need not be the one that lists it */
    bool is_synthesized;
    bool is_ambiguous; /* several methods share the obfuscated name */
};

struct mapping {
    char *path;
    struct pool texts;
    VECTOR(const char *) classes; /* their original names */
    VECTOR(struct method) methods;
    struct map class_positions;  /* by obfuscated name */
    struct map method_positions; /* by class position and obfuscated name */
    size_t unread_count, first_unread_line;
    size_t seen_frames, java_count, changed_count, ambiguous_count;
};

/* A method's line. What follows it decides what it means, so it is held until then. */
struct method_line {
    struct span range, original, obfuscated;
    bool is_synthesized;
};

struct parser {
    struct mapping *mapping;
    struct method_line held;
    struct buffer scratch;
};

static string_id intern(struct mapping *mapping, struct span span) {
    return pool_intern(&mapping->texts, span.text, span.size);
}

static bool spans_equal(struct span a, struct span b) {
    return a.size == b.size && memcmp(a.text, b.text, a.size) == 0;
}

static const char *qualified_name(struct parser *parser, struct span name) {
    struct mapping *mapping = parser->mapping;
    parser->scratch.size = 0;
    if (!memchr(name.text, '.', name.size)) {
        buffer_append_text(&parser->scratch, vector_last(&mapping->classes));
        buffer_append_byte(&parser->scratch, '.');
    }
    buffer_append(&parser->scratch, name.text, name.size);
    return arena_text(&mapping->texts.arena, buffer_text(&parser->scratch), parser->scratch.size);
}

/* Frames have no line or signature to tell overloads apart, so, as in simpleperf, the last one
 * that the compiler did not make up wins. */
static void add_held_method(struct parser *parser) {
    struct mapping *mapping = parser->mapping;
    struct method_line line = parser->held;
    parser->held = (struct method_line){0};
    if (!line.original.size)
        return;
    string_id obfuscated = intern(mapping, line.obfuscated);
    const char *original = qualified_name(parser, line.original);
    uint32_t *position = map_insert(&mapping->method_positions,
                                    map_pair((uint32_t)mapping->classes.count, obfuscated));
    if (!*position) {
        vector_push(&mapping->methods, (struct method){original, line.is_synthesized});
        *position = (uint32_t)mapping->methods.count;
    } else if (!line.is_synthesized) {
        struct method *method = &mapping->methods.items[*position - 1];
        method->is_ambiguous |= !method->is_synthesized && strcmp(method->original, original) != 0;
        method->is_synthesized = false;
        method->original = original;
    }
}

static bool is_one_word(struct span span) {
    return span.size && span_take_word(&span).size && !span.size;
}

/* "original -> obfuscated:" */
static bool read_class(struct parser *parser, struct span original, struct span obfuscated) {
    struct mapping *mapping = parser->mapping;
    obfuscated = span_trim((struct span){obfuscated.text, obfuscated.size - 1});
    if (!is_one_word(original) || !is_one_word(obfuscated))
        return false;
    add_held_method(parser);
    string_id id = intern(mapping, obfuscated);
    const char *name = arena_text(&mapping->texts.arena, original.text, original.size);
    vector_push(&mapping->classes, name);
    map_put(&mapping->class_positions, id, (uint32_t)mapping->classes.count);
    return true;
}

/* "[first:last:]type name(parameters)[:first[:last]] -> obfuscated", or a field. */
static bool read_member(struct parser *parser, struct span left, struct span obfuscated) {
    struct span type = span_take_word(&left);
    left = span_trim(left);
    if (!parser->mapping->classes.count || !left.size || !is_one_word(obfuscated))
        return false;
    const char *parameters = memchr(left.text, '(', left.size);
    if (!parameters) {
        add_held_method(parser);
        return true;
    }
    struct method_line line = {
        .range = {type.text, 0},
        .original = {left.text, (size_t)(parameters - left.text)},
        .obfuscated = obfuscated,
    };
    while (line.range.size < type.size && (isdigit((unsigned char)type.text[line.range.size]) ||
                                           type.text[line.range.size] == ':'))
        line.range.size++;
    /* Lines that share a range are a stack of inlined calls, and the last is the real method. */
    if (!line.range.size || !spans_equal(line.range, parser->held.range) ||
        !spans_equal(obfuscated, parser->held.obfuscated))
        add_held_method(parser);
    parser->held = line;
    return line.original.size > 0;
}

static bool read_line(struct parser *parser, struct span line) {
    static const char synthesized[] = "com.android.tools.r8.synthesized";
    line = span_trim(span_without_byte_order_mark(line));
    if (!line.size)
        return true;
    if (line.text[0] == '#') {
        if (memmem(line.text, line.size, synthesized, strlen(synthesized)))
            parser->held.is_synthesized = true;
        return true;
    }
    const char *arrow = memmem(line.text, line.size, "->", 2);
    if (!arrow)
        return false;
    size_t before = (size_t)(arrow - line.text);
    struct span left = span_trim((struct span){line.text, before});
    struct span right = span_trim((struct span){arrow + 2, line.size - before - 2});
    if (right.size && right.text[right.size - 1] == ':')
        return read_class(parser, left, right);
    return read_member(parser, left, right);
}

static void parse(struct mapping *mapping, struct span rest) {
    struct parser parser = {mapping};
    for (size_t number = 1; rest.size; number++)
        if (!read_line(&parser, span_take_line(&rest)) && mapping->unread_count++ == 0)
            mapping->first_unread_line = number;
    add_held_method(&parser);
    buffer_free(&parser.scratch);
}

static void end_lines_with_feeds(char *text) {
    for (char *at = text; (at = strchr(at, '\r')); at++)
        if (at[1] != '\n')
            *at = '\n';
}

struct mapping *mapping_load(const char *path, struct error *error) {
    struct buffer text = {0};
    struct mapping *mapping = memory_zeroed(1, sizeof *mapping);
    mapping->path = memory_text(path);
    bool is_good = file_read_all(path, LARGEST_MAPPING, &text, error);
    if (is_good && memchr(buffer_text(&text), '\0', text.size))
        is_good = error_set(error,
                            "%s is binary or UTF-16, and a mapping is UTF-8 text. Give "
                            "--mapping the mapping.txt that R8 or ProGuard wrote.",
                            path);
    if (is_good) {
        end_lines_with_feeds(buffer_text(&text));
        parse(mapping, (struct span){buffer_text(&text), text.size});
    }
    if (is_good && !mapping->classes.count)
        is_good = error_set(error,
                            "%s has no line like \"com.example.Name -> a.b:\". Give "
                            "--mapping the mapping.txt that R8 or ProGuard wrote.",
                            path);
    buffer_free(&text);
    if (is_good)
        return mapping;
    mapping_free(mapping);
    return NULL;
}

void mapping_free(struct mapping *mapping) {
    if (!mapping)
        return;
    free(mapping->path);
    pool_free(&mapping->texts);
    vector_free(&mapping->classes);
    vector_free(&mapping->methods);

    map_free(&mapping->class_positions);
    map_free(&mapping->method_positions);
    free(mapping);
}

/* Translates "a.b.c", or that part of "void a.b.c(int)". Returns false for an unknown class. */
static bool translate(struct mapping *mapping, const char *name, struct buffer *out) {
    const char *end = strchrnul(name, '('), *start = memrchr(name, ' ', (size_t)(end - name));
    start = start ? start + 1 : name;
    const char *dot = memrchr(start, '.', (size_t)(end - start));
    if (!dot)
        return false;
    string_id class_name = intern(mapping, (struct span){start, (size_t)(dot - start)});
    uint32_t class = map_get(&mapping->class_positions, class_name);
    if (!class)
        return false;
    string_id method_name = intern(mapping, (struct span){dot + 1, (size_t)(end - dot - 1)});
    uint32_t method = map_get(&mapping->method_positions, map_pair(class, method_name));
    buffer_append(out, name, (size_t)(start - name));
    buffer_append_text(out, method ? mapping->methods.items[method - 1].original
                                   : mapping->classes.items[class - 1]);
    buffer_append_text(out, method ? end : dot);
    mapping->ambiguous_count += method && mapping->methods.items[method - 1].is_ambiguous;
    return true;
}

static void restate_findings(const struct mapping *mapping, findings *health) {
    health_remove(health, "mapping-applied");
    health_remove(health, "mapping-unused");
    health_remove(health, "mapping-ambiguous");
    health_remove(health, "mapping-lines-skipped");
    health_add(health, "mapping-applied", SEVERITY_NOTE, (int64_t)mapping->changed_count,
               "Java and Kotlin frames were renamed by %s.", mapping->path);
    health_add(health, "mapping-unused", SEVERITY_WARNING, !mapping->changed_count,
               "%s changed 0 frames: %s.", mapping->path,
               mapping->java_count ? "check that it comes from the build that ran"
                                   : "the profile has no Java or Kotlin frames");
    health_add(health, "mapping-ambiguous", SEVERITY_NOTE, (int64_t)mapping->ambiguous_count,
               "Frames have an obfuscated name that several methods of their class share, and "
               "show the last of them. Build with -dontobfuscate to tell them apart.");
    health_add(health, "mapping-lines-skipped", SEVERITY_WARNING, (int64_t)mapping->unread_count,
               "Lines of %s are neither a class nor a member, the first at line %zu. Use the file "
               "as R8 or ProGuard wrote it.",
               mapping->path, mapping->first_unread_line);
}

size_t mapping_apply(struct mapping *mapping, struct profile *profile) {
    struct stacks *stacks = &profile->stacks;
    if (mapping->seen_frames == stacks->frames.count)
        return mapping->changed_count;
    struct buffer name = {0};
    for (; mapping->seen_frames < stacks->frames.count; mapping->seen_frames++) {
        const struct frame *frame = &stacks->frames.items[mapping->seen_frames];
        if (!(frame->flags & FRAME_JAVA))
            continue;
        mapping->java_count++;
        struct location location = frame->given;
        name.size = 0;
        if (!translate(mapping, profile_text(profile, location.name), &name))
            continue;
        location.name = profile_intern(profile, buffer_text(&name));
        if (location.name == frame->given.name)
            continue;
        stacks_name_frame(stacks, (frame_id)mapping->seen_frames, &location, 1);
        mapping->changed_count++;
    }
    buffer_free(&name);
    restate_findings(mapping, &profile->health);
    return mapping->changed_count;
}
