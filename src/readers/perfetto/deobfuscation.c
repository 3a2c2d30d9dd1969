#include "readers/perfetto/deobfuscation.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

enum {
    MOST_CANDIDATES = 256 /* for one obfuscated name */
};

struct renaming {
    string_id package, name;
    uint32_t first_line, last_line; /* obfuscated; 0 when the renaming holds for any line */
    uint32_t source_line;
    bool lines_advance;
    uint32_t older; /* of the same obfuscated name; index + 1 */
};

/* The renamings that fit a frame, the newest first, which for inlined calls is the outermost. */
struct candidates {
    const struct renaming *items[MOST_CANDIDATES];
    size_t count;
};

static void add(struct deobfuscation *names, string_id obfuscated, struct renaming renaming) {
    renaming.older = map_get(&names->newest, obfuscated);
    vector_push(&names->renamings, renaming);
    map_put(&names->newest, obfuscated, (uint32_t)names->renamings.count);
}

static string_id qualify(struct profile *profile, const char *class_name, const char *member) {
    char *name = memory_format("%s.%s", class_name, member);
    string_id id = profile_intern(profile, name);
    free(name);
    return id;
}

static void read_class(struct deobfuscation *names, string_id package,
                       const Trace__Deobfuscation__Class *class) {
    struct profile *profile = names->profile;
    const char *class_name =
        class->deobfuscated_name ? class->deobfuscated_name : class->obfuscated_name;
    add(names, profile_intern(profile, class->obfuscated_name),
        (struct renaming){package, profile_intern(profile, class_name)});
    for (size_t i = 0; i < class->n_obfuscated_methods; i++) {
        const Trace__Deobfuscation__Member *method = class->obfuscated_methods[i];
        const char *name = method->deobfuscated_name;
        if (method->obfuscated_name && name)
            add(names, qualify(profile, class->obfuscated_name, method->obfuscated_name),
                (struct renaming){package,
                                  strchr(name, '.') ? profile_intern(profile, name)
                                                    : qualify(profile, class_name, name),
                                  method->obfuscated_line_start, method->obfuscated_line_end,
                                  method->source_line_start,
                                  method->source_line_end > method->source_line_start});
    }
}

void deobfuscation_read(struct deobfuscation *names, const Trace__Deobfuscation *mapping) {
    string_id package = profile_intern(names->profile, mapping->package_name);
    for (size_t i = 0; i < mapping->n_obfuscated_classes; i++)
        if (mapping->obfuscated_classes[i]->obfuscated_name)
            read_class(names, package, mapping->obfuscated_classes[i]);
    names->checked_frame_count = 0;
}

/* An installed app's folder is named PACKAGE-SUFFIX. JIT code does not say whose it is. */
static bool may_belong_to(const char *path, const char *package) {
    if (!*package || !text_starts_with(path, "/data/app/"))
        return true;
    for (const char *at = path; (at = strstr(at + 1, package));)
        if (at[-1] == '/' && strchr("-/", at[strlen(package)]))
            return true;
    return false;
}

/* With a line, only those that state a range around it. */
static bool find_candidates(const struct deobfuscation *names, string_id obfuscated,
                            const char *path, uint32_t line, struct candidates *found) {
    found->count = 0;
    uint32_t index = map_get(&names->newest, obfuscated);
    for (int seen = 0; index && seen < MOST_CANDIDATES; seen++) {
        const struct renaming *renaming = &names->renamings.items[index - 1];
        if (may_belong_to(path, profile_text(names->profile, renaming->package)) &&
            (!line || (renaming->first_line <= line && line <= renaming->last_line)))
            found->items[found->count++] = renaming;
        index = renaming->older;
    }
    return found->count;
}

static void name_by_line(struct profile *profile, frame_id id, const struct candidates *found) {
    struct location locations[MOST_CANDIDATES];
    uint32_t line = profile->stacks.frames.items[id].given.line;
    for (size_t i = 0; i < found->count; i++) {
        const struct renaming *renaming = found->items[i];
        uint32_t advance = renaming->lines_advance ? line - renaming->first_line : 0;
        locations[i] = (struct location){renaming->name, .line = renaming->source_line + advance};
    }
    stacks_name_frame(&profile->stacks, id, locations, found->count);
}

/* With no line to tell them apart, the frame shows every method that it could be. */
static void name_by_all(struct profile *profile, frame_id id, const struct candidates *found,
                        const char *suffix) {
    struct buffer text = {0};
    for (size_t i = found->count; i-- > 0;) {
        bool is_repeat = false;
        for (size_t shown = i + 1; shown < found->count; shown++)
            is_repeat |= found->items[shown]->name == found->items[i]->name;
        if (!is_repeat)
            buffer_format(&text, "%s%s%s", text.size ? " | " : "",
                          profile_text(profile, found->items[i]->name), suffix);
    }
    struct location location = profile->stacks.frames.items[id].given;
    location.name = profile_intern(profile, buffer_text(&text));
    stacks_name_frame(&profile->stacks, id, &location, 1);
    buffer_free(&text);
}

static void rename_frame(struct deobfuscation *names, frame_id id) {
    struct profile *profile = names->profile;
    const struct frame *frame = &profile->stacks.frames.items[id];
    const char *path = profile_text(profile, profile->stacks.modules.items[frame->module].path);
    const char *name = profile_text(profile, frame->given.name);
    const char *method = strrchr(name, '.');
    struct candidates found;
    if (frame->given.line &&
        find_candidates(names, frame->given.name, path, frame->given.line, &found))
        name_by_line(profile, id, &found);
    else if (find_candidates(names, frame->given.name, path, 0, &found))
        name_by_all(profile, id, &found, "");
    else if (method &&
             find_candidates(names, pool_intern(&profile->strings, name, (size_t)(method - name)),
                             path, 0, &found))
        name_by_all(profile, id, &found, method);
}

void deobfuscation_settle(struct deobfuscation *names) {
    const struct stacks *stacks = &names->profile->stacks;
    for (size_t id = names->checked_frame_count;
         names->renamings.count && id < stacks->frames.count; id++)
        if (stacks->frames.items[id].flags & FRAME_JAVA)
            rename_frame(names, (frame_id)id);
    names->checked_frame_count = stacks->frames.count;
}

void deobfuscation_free(struct deobfuscation *names) {
    vector_free(&names->renamings);
    map_free(&names->newest);
}
