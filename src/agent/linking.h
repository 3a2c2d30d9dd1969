/* Finds functions in the loaded objects, and changes what calls to them reach. It reads the
 * objects' own tables, because dlsym() may allocate and would clear the program's dlerror(). */
#pragma once

#include <link.h>

#include "agent/agent.h"

/* A function that the agent stands in front of. */
struct hook {
    const char *name;
    void *replacement;
    void *next; /* where to keep the address of the original */
};

/* Sets each hook's `next` to the function that the agent hides; NULL when there is none. */
void linking_resolve(const struct hook *hooks, size_t count);
/* Whether the loader finds the agent's function of this name before the original. */
bool linking_is_in_front(const char *name);
bool linking_program_defines(const char *name);
/* Whether one object has both of these originals. */
bool linking_are_neighbours(const char *name, const char *other);
/* Sends the calls of every object, loaded now or later, to the hook. Repeating it is harmless. */
void linking_redirect(const struct hook *hook);

/* The bounds of the agent's own code, from the linker. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static inline bool linking_is_agent(uintptr_t address) {
    return address - (uintptr_t)__ehdr_start < (uintptr_t)__etext - (uintptr_t)__ehdr_start;
}
