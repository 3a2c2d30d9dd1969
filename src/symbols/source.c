#include "symbols/source.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/span.h"

enum {
    LARGEST_SOURCE = 64 << 20,
    TAB_WIDTH = 4,
    /* Gradle keeps unstripped libraries this far below a module's sources. */
    MOST_PARENTS = 8,
};

/* Tries `tail` in the folder and, with `parents`, in those above it. */
static char *find_near(const char *start, const char *tail, int parents) {
    char *folder = realpath(start, NULL), *found = NULL;
    if (folder && file_is_regular(folder))
        *strrchr(folder, '/') = '\0';
    for (int level = 0; folder && *folder && !found && level <= parents; level++) {
        char *path = memory_format("%s/%s", folder, tail);
        if (file_is_regular(path))
            found = path;
        else
            free(path);
        *strrchr(folder, '/') = '\0';
    }
    free(folder);
    return found;
}

static char *find_source(const char *recorded_path, const vector_text *folders) {
    char *found = file_is_regular(recorded_path) ? memory_text(recorded_path) : NULL;
    for (const char *tail = recorded_path; !found && tail; tail = strchr(tail, '/')) {
        tail += strspn(tail, "/");
        for (size_t i = 0; folders && !found && i < folders->count; i++)
            found = find_near(folders->items[i], tail, MOST_PARENTS);
        if (!found)
            found = find_near(".", tail, 0);
    }
    return found;
}

static void append_line(struct buffer *out, struct span line) {
    size_t start = out->size;
    for (size_t i = 0; i < line.size; i++) {
        uint8_t byte = (uint8_t)line.text[i];
        buffer_append_byte(out, byte == '\t' || !byte ? ' ' : byte);
        while (byte == '\t' && (out->size - start) % TAB_WIDTH)
            buffer_append_byte(out, ' ');
    }
    buffer_append_byte(out, '\0');
}

bool source_read(struct source *source, const char *recorded_path, const vector_text *folders,
                 struct error *error) {
    *source = (struct source){.path = find_source(recorded_path, folders)};
    if (!source->path)
        return error_set(error,
                         "%s is not on this machine. Start stacktop in the source tree, or add "
                         "that with --symbols.",
                         recorded_path);
    struct buffer raw = {0};
    bool is_read = file_read_all(source->path, LARGEST_SOURCE, &raw, error);
    struct span rest = span_without_byte_order_mark((struct span){buffer_text(&raw), raw.size});
    while (is_read && rest.size)
        append_line(&source->text, span_take_line(&rest));
    buffer_free(&raw);
    const char *text = buffer_text(&source->text);
    for (size_t at = 0; at < source->text.size; at += strlen(text + at) + 1)
        vector_push(&source->lines, text + at);
    if (!is_read)
        source_free(source);
    return is_read;
}

void source_free(struct source *source) {
    free(source->path);
    vector_free(&source->lines);
    buffer_free(&source->text);
    *source = (struct source){0};
}
