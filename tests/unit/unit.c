#include "unit.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"
#include "base/vector.h"

static VECTOR(struct CMUnitTest) tests;

void unit_register(const char *name, CMUnitTestFunction test) {
    vector_push(&tests, (struct CMUnitTest){.name = name, .test_func = test});
}

uint64_t unit_random(uint64_t *seed, uint64_t limit) {
    *seed += 0x9e3779b97f4a7c15;
    return map_hash(*seed) % limit;
}

const char *unit_source_path(const char *relative) {
    static char path[PATH_MAX];
    const char *root = getenv("STACKTOP_SOURCE");
    snprintf(path, sizeof path, "%s/%s", root ? root : ".", relative);
    return path;
}

const char *unit_corpus_path(const char *relative) {
    char inside[PATH_MAX];
    snprintf(inside, sizeof inside, "../shared/corpus/%s", relative);
    const char *path = unit_source_path(inside);
    if (access(path, R_OK) != 0)
        skip();
    return path;
}

/* usage: unit-tests [--list | PATTERN], where the pattern may hold * and ?. */
int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "--list") == 0) {
        vector_each (test, &tests)
            puts(test->name);
        return 0;
    }
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests("unit", tests.items, tests.count, NULL, NULL) != 0;
}
