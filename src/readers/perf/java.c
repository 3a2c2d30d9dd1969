#include "readers/perf/java.h"

#include <string.h>

#include "base/text.h"

enum java_role java_native_role(const char *path, const char *name) {
    if (text_ends_with(name, "jni_trampoline"))
        return JAVA_TRAMPOLINE;
    bool is_art = text_ends_with(path, "/libart.so") || text_ends_with(path, "/libartd.so");
    return is_art ? JAVA_RUNTIME : JAVA_NONE;
}

bool java_is_compiled_file(const char *path) {
    return text_ends_with(path, ".oat") || text_ends_with(path, ".odex") ||
           text_ends_with(path, ".dex");
}

const char *java_cache_name(const char *path) {
    if (strstr(path, "_jit_app_cache"))
        return "[JIT app cache]";
    if (strstr(path, "_jit_zygote_cache"))
        return "[JIT zygote cache]";
    return text_starts_with(text_base_name(path), "TemporaryFile-") ? "[JIT cache]" : NULL;
}

string_id java_bare_name(struct profile *profile, const char *name) {
    size_t end = strcspn(name, "(");
    const char *space = name[end] ? memrchr(name, ' ', end) : NULL;
    size_t start = space ? (size_t)(space - name) + 1 : 0;
    return pool_intern(&profile->strings, name + start, end - start);
}

void java_set_role(struct java *java, frame_id frame, enum java_role role) {
    if (role == JAVA_NONE)
        return;
    vector_extend(&java->roles, (size_t)frame + 1);
    java->roles.items[frame] = (uint8_t)role;
}

static enum java_role role_of(const struct java *java, frame_id frame) {
    return frame < java->roles.count ? java->roles.items[frame] : JAVA_NONE;
}

static bool is_method(enum java_role role) {
    return role == JAVA_INTERPRETED || role == JAVA_COMPILED;
}

static bool is_runtime(enum java_role role) {
    return role == JAVA_RUNTIME || role == JAVA_TRAMPOLINE;
}

static void hide(struct java *java, struct stacks *stacks, frame_id *frame) {
    vector_extend(&java->hidden, (size_t)*frame + 1);
    if (!java->hidden.items[*frame]) {
        struct frame twin = stacks->frames.items[*frame];
        twin.flags |= FRAME_INTERPRETER;
        java->hidden.items[*frame] = stacks_frame(stacks, &twin);
    }
    *frame = java->hidden.items[*frame];
}

/* Hides each run of ART's frames that touches a method, but for what a trampoline calls: that is
 * a native method that ART implements. */
static void hide_runtime(struct java *java, struct stacks *stacks, frame_id *frames, size_t count) {
    for (size_t start = 0, end; start < count; start = end + 1) {
        for (end = start; end < count && is_runtime(role_of(java, frames[end]));)
            end++;
        if (!(start && is_method(role_of(java, frames[start - 1]))) &&
            !(end < count && is_method(role_of(java, frames[end]))))
            continue;
        for (size_t i = start; i < end; i++)
            if (i + 1 == end || role_of(java, frames[i + 1]) != JAVA_TRAMPOLINE)
                hide(java, stacks, &frames[i]);
    }
}

/* The interpreter jumps into a method's compiled form, which would look like recursion. */
static void hide_replacements(struct java *java, struct stacks *stacks, frame_id *frames,
                              size_t count) {
    frame_id caller = 0;
    for (size_t i = count; i--;) {
        frame_id id = frames[i];
        const struct frame *frame = &stacks->frames.items[id];
        const struct frame *above = &stacks->frames.items[caller];
        if (frame->flags & FRAME_INTERPRETER)
            continue;
        if (role_of(java, id) == JAVA_COMPILED && role_of(java, caller) == JAVA_INTERPRETED &&
            frame->module == above->module && frame->given.name == above->given.name)
            hide(java, stacks, &frames[i]);
        caller = id;
    }
}

void java_flag_interpreter(struct java *java, struct stacks *stacks, frame_id *frames,
                           size_t count) {
    hide_runtime(java, stacks, frames, count);
    hide_replacements(java, stacks, frames, count);
}

void java_free(struct java *java) {
    vector_free(&java->roles);
    vector_free(&java->hidden);
}
