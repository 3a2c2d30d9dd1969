#include "analysis/naming.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/names.h"

static string_id shown_text(struct naming *naming, string_id id) {
    vector_extend(&naming->shown, id + 1);
    if (id && !naming->shown.items[id]) {
        const char *text = profile_text(naming->profile, id);
        char *plain = demangle(text);
        naming->shown.items[id] = pool_intern_text(&naming->functions->texts, plain ? plain : text);
        free(plain);
    }
    return naming->shown.items[id];
}

static string_id take_text(struct naming *naming, char *text) {
    string_id id = pool_intern_text(&naming->functions->texts, text);
    free(text);
    return id;
}

static string_id module_text(struct naming *naming, const struct frame *frame) {
    return shown_text(naming, naming->profile->stacks.modules.items[frame->module].name);
}

static uint32_t flags_of(const struct frame *frame) {
    return (frame->flags & FRAME_KERNEL ? FUNCTION_KERNEL : 0) |
           (frame->flags & FRAME_JAVA ? FUNCTION_JAVA : 0);
}

function_id naming_function(struct naming *naming, const struct frame *frame,
                            const struct location *location, bool is_inlined) {
    string_id module = module_text(naming, frame), name = shown_text(naming, location->name);
    uint32_t flags = flags_of(frame) | (is_inlined ? FUNCTION_INLINED : 0);
    if (!name) {
        const char *place = module ? pool_text(&naming->functions->texts, module) : "[unknown]";
        name = take_text(naming, frame->address ? memory_format("%.*s+0x%" PRIx64, NAME_MAX, place,
                                                                frame->address)
                                                : memory_text(place));
        flags |= FUNCTION_UNNAMED;
    }
    function_id id = functions_intern(naming->functions, name, module, flags);
    struct function *function = &naming->functions->entries.items[id];
    const char *file = profile_text(naming->profile, location->file);
    if (!*function->file)
        function->file = file;
    if (function->file == file && location->line &&
        (!function->line || location->line < function->line))
        function->line = location->line;
    return id;
}

/* A function like `like`, under another name. */
static struct function *add_variant(struct naming *naming, const struct function *like,
                                    char *name) {
    struct functions *functions = naming->functions;
    function_id id =
        functions_intern(functions, take_text(naming, name),
                         pool_intern_text(&functions->texts, like->module), like->flags);
    return &functions->entries.items[id];
}

function_id naming_without_templates(struct naming *naming, function_id function) {
    struct function instance = naming->functions->entries.items[function];
    if (!strpbrk(instance.name, "<["))
        return function;
    struct buffer name = {0};
    names_append_without_templates(&name, instance.name);
    struct function *folded = add_variant(naming, &instance, buffer_take_text(&name));
    folded->file = instance.file;
    folded->line = instance.line;
    return (function_id)(folded - naming->functions->entries.items);
}

function_id naming_line(struct naming *naming, function_id function,
                        const struct location *location) {
    if (!location->line)
        return function;
    struct function whole = naming->functions->entries.items[function];
    const char *file = profile_text(naming->profile, location->file);
    struct function *line = add_variant(
        naming, &whole,
        memory_format("%s %s:%" PRIu32, whole.name, text_base_name(file), location->line));
    line->file = file;
    line->line = location->line;
    line->whole = function;
    return (function_id)(line - naming->functions->entries.items);
}

function_id naming_module(struct naming *naming, const struct frame *frame) {
    string_id module = module_text(naming, frame);
    return module ? functions_intern(naming->functions, module, module,
                                     flags_of(frame) & FUNCTION_KERNEL)
                  : functions_invent(naming->functions, FUNCTION_UNNAMED, "[no module]");
}

function_id naming_task(struct naming *naming, thread_id thread, bool is_process) {
    const struct tasks *tasks = &naming->profile->tasks;
    process_id process = tasks->threads.items[thread].process;
    int64_t number =
        is_process ? tasks->processes.items[process].pid : tasks->threads.items[thread].tid;
    string_id name =
        is_process ? tasks_process_name(tasks, process) : tasks_thread_name(tasks, thread);
    const char *text = name         ? profile_text(naming->profile, name)
                       : is_process ? "process"
                                    : "thread";
    if (number < 0 || naming->functions->is_by_name)
        return functions_invent(naming->functions, FUNCTION_TASK, "%s (any)", text);
    return functions_invent(naming->functions, FUNCTION_TASK, "%s (%" PRId64 ")", text, number);
}

function_id naming_labels(struct naming *naming, string_id labels) {
    char *name = memory_format("%s\n", profile_text(naming->profile, labels));
    return functions_intern(naming->functions, take_text(naming, name), 0, FUNCTION_LABELS);
}

void naming_free(struct naming *naming) {
    vector_free(&naming->shown);
}
