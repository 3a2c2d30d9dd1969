/* Named colour roles. Everything is drawn through one, and a theme says how each looks. */
#pragma once

#include <stdint.h>

/* Each role with its key in a theme. Those marked "shades" list several looks there. */
#define EACH_ROLE(X)                                                                               \
    X(ROLE_TEXT, "text")                                                                           \
    X(ROLE_FAINT, "faint")                                                                         \
    X(ROLE_STRONG, "strong")                                                                       \
    X(ROLE_ACCENT, "accent")                                                                       \
    X(ROLE_HEADING, "heading")                                                                     \
    X(ROLE_BORDER, "border")                                                                       \
    X(ROLE_KEY, "key")                                                                             \
    X(ROLE_BRAND, "brand")                                                                         \
    X(ROLE_BAR, "bar") /* behind the header and the details */                                     \
    X(ROLE_TAB, "tab")                                                                             \
    X(ROLE_TAB_CURRENT, "tab-current")                                                             \
    X(ROLE_FILTER, "filter")                                                                       \
    X(ROLE_CURSOR, "cursor") /* the selected row */                                                \
    X(ROLE_MATCH, "match")                                                                         \
    X(ROLE_GOOD, "good")                                                                           \
    X(ROLE_WARNING, "warning")                                                                     \
    X(ROLE_ERROR, "error")                                                                         \
    X(ROLE_LIVE, "live")                                                                           \
    X(ROLE_MORE, "more") /* a number that grew */                                                  \
    X(ROLE_LESS, "less")                                                                           \
    X(ROLE_GRAPH, "graph")                                                                         \
    X(ROLE_GRAPH_OUTSIDE, "graph-outside") /* the part outside the range */                        \
    X(ROLE_GRAPH_SECOND, "graph-second")                                                           \
    X(ROLE_MARK, "mark")                                                                           \
    X(ROLE_FIELD, "field")                                                                         \
    X(ROLE_FIELD_CURRENT, "field-current")                                                         \
    X(ROLE_FLAME_CURSOR, "flame-cursor")                                                           \
    X(ROLE_FLAME_MATCH, "flame-match")                                                             \
    X(ROLE_FLAME_OUTSIDE, "flame-outside") /* the root, and the callers of what is zoomed */       \
    X(ROLE_FLAME_PROGRAM, "flame-program") /* shades, as are the next ten */                       \
    X(ROLE_FLAME_SYSTEM, "flame-system")                                                           \
    X(ROLE_FLAME_KERNEL, "flame-kernel")                                                           \
    X(ROLE_FLAME_MANAGED, "flame-managed")                                                         \
    X(ROLE_FLAME_LIBRARY_1, "flame-library-1")                                                     \
    X(ROLE_FLAME_LIBRARY_2, "flame-library-2")                                                     \
    X(ROLE_FLAME_LIBRARY_3, "flame-library-3")                                                     \
    X(ROLE_FLAME_SAME, "flame-same")                                                               \
    X(ROLE_FLAME_MORE, "flame-more") /* from a little to a lot */                                  \
    X(ROLE_FLAME_LESS, "flame-less")                                                               \
    X(ROLE_SLICE, "slice")                                                                         \
    X(ROLE_JANK, "jank")                                                                           \
    X(ROLE_COUNTER, "counter")                                                                     \
    X(ROLE_RUNNING, "running") /* thread states colour the glyph, not its background */            \
    X(ROLE_RUNNABLE, "runnable")                                                                   \
    X(ROLE_SLEEPING, "sleeping")                                                                   \
    X(ROLE_BLOCKED, "blocked")                                                                     \
    X(ROLE_LOG_DEBUG, "log-debug")                                                                 \
    X(ROLE_LOG_INFO, "log-info")                                                                   \
    X(ROLE_LOG_WARNING, "log-warning")                                                             \
    X(ROLE_LOG_ERROR, "log-error")

#define ROLE_CONSTANT(constant, key) constant,
enum role {
    EACH_ROLE(ROLE_CONSTANT) ROLE_COUNT
};

/* A role, alone or changed by the functions below. */
typedef uint32_t style;

enum {
    STYLE_SHADE_COUNT = 256
};

/* One of the role's looks: 0 is the first and 255 the last. */
static inline style style_shade(enum role role, uint8_t shade) {
    return (style)role | (style)shade << 8;
}

/* The same look for the same name, on every run. */
style style_for_name(enum role role, const char *name);

/* Text that lies on a row or a bar of another role. ROLE_TEXT changes nothing. */
static inline style style_on(style text, enum role ground) {
    return text | (style)ground << 16;
}
