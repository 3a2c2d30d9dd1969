/* A library that leaks 2,000 bytes from a function whose name is chosen when it is built. */
#include <stdlib.h>

#ifndef LEAK
#define LEAK leak_in_plugin
#endif

static void *volatile sink;

static __attribute__((noipa)) void LEAK(void) {
    sink = malloc(2000);
}

void plugin_run(void);
void plugin_run(void) {
    LEAK();
}
