#include "agent/heap.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "agent/code.h"
#include "agent/extras.h"
#include "agent/linking.h"
#include "agent/sampler.h"

#define OUT_OF_LINE __attribute__((noinline))

static void resolve_and_free(void *block);

static struct {
    __typeof__(malloc) *malloc, *valloc, *pvalloc;
    __typeof__(calloc) *calloc, *memalign, *aligned_alloc;
    __typeof__(realloc) *realloc;
    __typeof__(posix_memalign) *posix_memalign;
    __typeof__(free) *free;
    __typeof__(dlclose) *dlclose;
} next = {.free = resolve_and_free};

/* free comes first, so that no block is recorded whose release could go unseen; malloc comes last,
 * and so tells that all are resolved. */
static const struct hook hooks[] = {
    {"free", free, &next.free},
    {"dlclose", dlclose, &next.dlclose},
    {"realloc", realloc, &next.realloc},
    {"calloc", calloc, &next.calloc},
    {"memalign", memalign, &next.memalign},
    {"aligned_alloc", aligned_alloc, &next.aligned_alloc},
    {"posix_memalign", posix_memalign, &next.posix_memalign},
    {"valloc", valloc, &next.valloc},
    {"pvalloc", pvalloc, &next.pvalloc},
    {"malloc", malloc, &next.malloc},
};

void heap_resolve(void) {
    if (!next.malloc)
        linking_resolve(hooks, LENGTH_OF(hooks));
}

void heap_redirect(void) {
    for (size_t i = 0; i < LENGTH_OF(hooks); i++)
        if (!linking_is_in_front(hooks[i].name))
            linking_redirect(&hooks[i]);
    extras_redirect();
}

void *heap_allocate_unseen(size_t size) {
    heap_resolve();
    return next.malloc(size);
}

/* These two bracket an allocation that was not skipped. Some allocators build one function on
 * another, and the block must count once. */
static bool enter_allocator(void) {
    heap_resolve();
    bool was_busy = sampler_thread.is_busy;
    sampler_thread.is_busy = true;
    return was_busy;
}

static void *leave_allocator(bool was_busy, void *block, size_t size) {
    sampler_thread.is_busy = was_busy;
    return sampler_record(block, size);
}

/* Apart from malloc(), so that its usual path needs no stack frame. */
static OUT_OF_LINE void *malloc_recorded(size_t size) {
    bool was_busy = enter_allocator();
    return leave_allocator(was_busy, next.malloc(size), size);
}

EXPORTED void *malloc(size_t size) {
    return sampler_skips(size) ? next.malloc(size) : malloc_recorded(size);
}

static void resolve_and_free(void *block) {
    heap_resolve();
    next.free(block);
}

static OUT_OF_LINE void free_recorded(void *block) {
    sampler_release(block);
    next.free(block);
}

EXPORTED void free(void *block) {
    if (LIKELY(!sampler_holds(block)))
        next.free(block);
    else
        free_recorded(block);
}

static OUT_OF_LINE void *allocate_recorded(void *(*const *allocate)(size_t, size_t), size_t first,
                                           size_t second, size_t size) {
    bool was_busy = enter_allocator();
    return leave_allocator(was_busy, (*allocate)(first, second), size);
}

/* A product that overflows fails, and so is never recorded. */
EXPORTED void *calloc(size_t count, size_t size) {
    return sampler_skips(count * size) ? next.calloc(count, size)
                                       : allocate_recorded(&next.calloc, count, size, count * size);
}

EXPORTED void *memalign(size_t alignment, size_t size) {
    return sampler_skips(size) ? next.memalign(alignment, size)
                               : allocate_recorded(&next.memalign, alignment, size, size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size) {
    return sampler_skips(size) ? next.aligned_alloc(alignment, size)
                               : allocate_recorded(&next.aligned_alloc, alignment, size, size);
}

static OUT_OF_LINE void *realloc_recorded(void *old, size_t size) {
    bool was_busy = enter_allocator();
    if (!sampler_holds(old))
        return leave_allocator(was_busy, next.realloc(old, size), size);
    struct record release = sampler_begin_release(old);
    void *block = next.realloc(old, size);
    sampler_end_release(&release, old, block || !size);
    return leave_allocator(was_busy, block, size);
}

EXPORTED void *realloc(void *old, size_t size) {
    return !sampler_holds(old) && sampler_skips(size) ? next.realloc(old, size)
                                                      : realloc_recorded(old, size);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size) {
    if (sampler_skips(size))
        return next.posix_memalign(block, alignment, size);
    bool was_busy = enter_allocator();
    int failure = next.posix_memalign(block, alignment, size);
    leave_allocator(was_busy, failure ? NULL : *block, size);
    return failure;
}

EXPORTED void *valloc(size_t size) {
    bool was_busy = enter_allocator();
    return leave_allocator(was_busy, next.valloc(size), size);
}

EXPORTED void *pvalloc(size_t size) {
    bool was_busy = enter_allocator();
    return leave_allocator(was_busy, next.pvalloc(size), size);
}

EXPORTED int dlclose(void *handle) {
    heap_resolve();
    if (!agent_is_recording())
        return next.dlclose(handle);
    code_begin_unloading();
    int result = next.dlclose(handle);
    int saved_errno = errno;
    code_end_unloading();
    errno = saved_errno;
    return result;
}
