// Every way to allocate, each from a function of its own. Each makes one block that it keeps and
// one that it frees, of 1,024 bytes. With an argument, it then kills itself.
#include <malloc.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include <new>
#include <stdexcept>

#define FORM extern "C" __attribute__((noipa)) void

static void *volatile sink;
static void *volatile nothing;
static volatile size_t too_much = SIZE_MAX / 2;

struct alignas(256) Wide {
    char bytes[1024];
};

struct Plain {
    char bytes[1024];
};

template <typename T> static T *keep(T *block) {
    sink = block;
    return static_cast<T *>(sink);
}

#define C_FORM(name, call)                                                                         \
    FORM name() {                                                                                  \
        keep(call);                                                                                \
        free(keep(call));                                                                          \
    }

C_FORM(by_malloc, malloc(1024))
C_FORM(by_calloc, calloc(32, 32))
C_FORM(by_realloc, realloc(nothing, 1024))
C_FORM(by_reallocarray, reallocarray(nothing, 32, 32))
C_FORM(by_memalign, memalign(64, 1024))
C_FORM(by_aligned_alloc, aligned_alloc(64, 1024))
C_FORM(by_valloc, valloc(1024))

FORM by_posix_memalign() {
    void *block = nullptr;
    if (posix_memalign(&block, 64, 1024) == 0 && posix_memalign(&block, 64, 1024) == 0)
        free(keep(block));
}

FORM by_new() {
    keep(new Plain);
    delete keep(new Plain);
}

FORM by_new_array() {
    keep(new char[1024]);
    delete[] keep(new char[1024]);
}

FORM by_new_nothrow() {
    keep(new (std::nothrow) Plain);
    delete keep(new (std::nothrow) Plain);
}

FORM by_new_aligned() {
    keep(new Wide);
    delete keep(new Wide);
}

FORM by_growing() {
    keep(realloc(keep(malloc(1024)), 1024));
    keep(realloc(keep(malloc(0)), 0));
}

FORM by_failing_to_grow() {
    void *volatile kept = malloc(1024);
    void *volatile freed = malloc(1024);
    if (!keep(realloc(kept, too_much)) && !keep(realloc(freed, too_much)))
        free(freed);
}

FORM by_handler(int) {
    keep(malloc(1024));
    free(keep(malloc(1024)));
}

FORM raises_signal() {
    signal(SIGUSR1, by_handler);
    raise(SIGUSR1);
    sink = nullptr;
}

C_FORM(by_coroutine, malloc(1024))

FORM runs_coroutine() {
    static char stack[1 << 16];
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = {stack, 0, sizeof stack};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, by_coroutine, 0);
    swapcontext(&caller, &coroutine);
}

int main(int count, char **) {
    try {
        keep(new char[too_much]);
    } catch (const std::bad_alloc &) {
        puts("caught");
    }
    for (auto form :
         {by_malloc, by_calloc, by_realloc, by_reallocarray, by_memalign, by_aligned_alloc,
          by_valloc, by_posix_memalign, by_new, by_new_array, by_new_nothrow, by_new_aligned,
          by_growing, by_failing_to_grow, raises_signal, runs_coroutine})
        form();
    fflush(stdout);
    if (count > 1)
        raise(SIGKILL);
}
