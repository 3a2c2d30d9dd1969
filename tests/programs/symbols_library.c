/* A library with a function that only its full symbol table names. */
#ifndef FACTOR
#define FACTOR 3
#endif

volatile int sink;

static inline __attribute__((always_inline)) void inlined(int value) {
    sink = value * FACTOR;
}

static __attribute__((noinline)) void hidden(int value) {
    inlined(value);
}

int exported(int value) {
    hidden(value);
    return sink;
}
