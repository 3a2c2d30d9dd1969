#include "agent/extras.h"

#include "agent/linking.h"
#include "agent/sampler.h"

/* Each takes its size or block first, and then at most two words, which are passed on unread. */
typedef void *allocate_function(size_t size, uintptr_t second, uintptr_t third);
typedef void release_function(void *block, uintptr_t second, uintptr_t third);
typedef void *resize_function(void *block, size_t size, int flags);

// clang-format off
#define ALLOCATORS(X) \
    X(_Znwm) X(_ZnwmRKSt9nothrow_t) X(_ZnwmSt11align_val_t) X(_ZnwmSt11align_val_tRKSt9nothrow_t) \
    X(_Znam) X(_ZnamRKSt9nothrow_t) X(_ZnamSt11align_val_t) X(_ZnamSt11align_val_tRKSt9nothrow_t) \
    X(mallocx)

#define RELEASERS(X) \
    X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvRKSt9nothrow_t) X(_ZdlPvSt11align_val_t) \
    X(_ZdlPvmSt11align_val_t) X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPv) X(_ZdaPvm) X(_ZdaPvRKSt9nothrow_t) X(_ZdaPvSt11align_val_t) \
    X(_ZdaPvmSt11align_val_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t) \
    X(dallocx) X(sdallocx) X(free_sized) X(free_aligned_sized)
// clang-format on

/* An operator may throw, so nothing is left set across the call. Whether it went through malloc,
 * and so has been counted, shows afterwards. */
static void *allocate(allocate_function *next, size_t size, uintptr_t second, uintptr_t third) {
    size_t bytes_left = sampler_thread.bytes_left;
    void *block = next(size, second, third);
    if (bytes_left != sampler_thread.bytes_left || sampler_holds(block) || sampler_skips(size))
        return block;
    return sampler_record(block, size);
}

#define DEFINE_ALLOCATOR(name)                                                                     \
    static allocate_function *next_##name;                                                         \
    static void *hook_##name(size_t size, uintptr_t second, uintptr_t third) {                     \
        return allocate(next_##name, size, second, third);                                         \
    }

#define DEFINE_RELEASER(name)                                                                      \
    static release_function *next_##name;                                                          \
    static void hook_##name(void *block, uintptr_t second, uintptr_t third) {                      \
        if (sampler_holds(block))                                                                  \
            sampler_release(block);                                                                \
        next_##name(block, second, third);                                                         \
    }

ALLOCATORS(DEFINE_ALLOCATOR)
RELEASERS(DEFINE_RELEASER)

static resize_function *next_rallocx;

static void *hook_rallocx(void *old, size_t size, int flags) {
    bool is_held = sampler_holds(old);
    struct record release = is_held ? sampler_begin_release(old) : (struct record){0};
    void *block = next_rallocx(old, size, flags);
    if (is_held)
        sampler_end_release(&release, old, block != NULL);
    return sampler_skips(size) ? block : sampler_record(block, size);
}

#define HOOK(name) {#name, hook_##name, &next_##name},

static const struct hook hooks[] = {RELEASERS(HOOK) HOOK(rallocx) ALLOCATORS(HOOK)};

void extras_redirect(void) {
    for (size_t i = 0; i < LENGTH_OF(hooks); i++) {
        if (linking_are_neighbours(hooks[i].name, "malloc")) {
            linking_resolve(&hooks[i], 1);
            linking_redirect(&hooks[i]);
        }
    }
}
