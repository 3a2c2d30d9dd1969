#include "readers/pprof/pruning.h"

#include <string.h>

#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/names.h"

static void report(findings *health, const struct error *error) {
    health_add(health, "frames-not-dropped", SEVERITY_WARNING, 1,
               "Stacks keep frames that the file asks to drop. Leave them out with --hide. The "
               "cause: %s",
               error->message);
}

static struct pattern *compile_whole(const char *source, findings *health) {
    struct error error;
    char *anchored = memory_format("^(%s)$", source);
    struct pattern *pattern = pattern_compile(anchored, PATTERN_EXACT_CASE, &error);
    if (!pattern)
        report(health, &error);
    free(anchored);
    return pattern;
}

struct pruning pruning_open(const char *drop, const char *keep, findings *health) {
    struct pruning pruning = {*drop ? compile_whole(drop, health) : NULL};
    if (pruning.drop && *keep && !(pruning.keep = compile_whole(keep, health)))
        pruning_close(&pruning, health);
    return pruning;
}

/* pprof ends a name at its first bracket, even that of Go's "pkg.(*T).f". Returns where the name
 * starts if a return type precedes it. */
static const char *cut_parameters(char *name) {
    const char *start = name;
    bool is_operator = false;
    for (char *at = name; *at; at++) {
        is_operator |= text_starts_with(at, "operator");
        if (text_starts_with(at, "(anonymous namespace)") || text_starts_with(at, "operator()")) {
            at = strchr(at, ')');
        } else if (*at == ' ' && !is_operator) {
            start = at + 1;
        } else if (*at == '(') {
            *at = '\0';
            break;
        }
    }
    return start;
}

bool pruning_drops(struct pruning *pruning, const char *name, bool is_linker_name) {
    if (!pruning->drop || !*name)
        return false;
    name += *name == '.'; /* PowerPC's mark of an entry point */
    char *demangled = is_linker_name ? demangle(name) : NULL;
    struct buffer text = {0};
    if (is_linker_name)
        names_append_without_templates(&text, demangled ? demangled : name);
    else
        buffer_append_text(&text, name);
    char *whole = buffer_take_text(&text);
    const char *untyped = cut_parameters(whole), *bare = demangled ? untyped : whole;
    bool is_dropped = pattern_matches(pruning->drop, bare) &&
                      !(pruning->keep && pattern_matches(pruning->keep, bare));
    free(whole);
    free(demangled);
    return is_dropped;
}

void pruning_close(struct pruning *pruning, findings *health) {
    struct error error;
    if ((pruning->drop && !pattern_check(pruning->drop, &error)) ||
        (pruning->keep && !pattern_check(pruning->keep, &error)))
        report(health, &error);
    pattern_free(pruning->drop);
    pattern_free(pruning->keep);
    *pruning = (struct pruning){0};
}
