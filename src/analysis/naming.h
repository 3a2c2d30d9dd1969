/* From a profile's frames to the functions that are shown. Each name is demangled once. */
#pragma once

#include "analysis/functions.h"
#include "model/profile.h"

struct naming {
    const struct profile *profile;
    struct functions *functions;
    vector_u32 shown; /* by the profile's string id: the text in `functions`, or 0 */
};

/* The function at one of a frame's locations. */
function_id naming_function(struct naming *naming, const struct frame *frame,
                            const struct location *location, bool is_inlined);
function_id naming_without_templates(struct naming *naming, function_id function);
function_id naming_line(struct naming *naming, function_id function,
                        const struct location *location);
function_id naming_module(struct naming *naming, const struct frame *frame);
/* A thread, or its process. In a difference tasks go by name alone, since their numbers change. */
function_id naming_task(struct naming *naming, thread_id thread, bool is_process);
/* Its name is the lines of "key=value", and a line break. */
function_id naming_labels(struct naming *naming, string_id labels);
void naming_free(struct naming *naming);
