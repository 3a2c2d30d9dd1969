/* Starting: when preloaded, in a forked child, and on attaching. */
#include "agent/agent.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/exec.h"
#include "agent/heap.h"
#include "agent/linking.h"
#include "agent/sampler.h"
#include "agent/stack.h"
#include "agent/timer.h"

struct agent_settings agent_settings;

static atomic_bool has_read_environment;
static uint64_t hello_flags;

void *agent_map_private(size_t size) {
    void *pages = (void *)syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    syscall(SYS_madvise, pages, size, MADV_WIPEONFORK);
    syscall(SYS_madvise, pages, size, MADV_NOHUGEPAGE);
    return pages;
}

void agent_wipe(void *pages, size_t size) {
    /* The kernel refuses when the program has locked its memory. */
    if (syscall(SYS_madvise, pages, size, MADV_DONTNEED) != 0)
        memset(pages, 0, size);
}

int64_t agent_clock_ns(void) {
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_BOOTTIME, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static bool start(const char *text) {
    uint64_t numbers[AGENT_SETTING_COUNT];
    for (size_t i = 0; i < AGENT_SETTING_COUNT; i++) {
        char *end;
        numbers[i] = strtoull(text, &end, 16);
        if (*end != ',')
            return false;
        text = end + 1;
    }
    if (numbers[0] != AGENT_VERSION || !stack_start())
        return false;
    memcpy(&agent_settings, numbers, sizeof numbers);
    hello_flags = linking_program_defines("malloc") ? HELLO_OWN_ALLOCATOR : 0;
    bool is_connected = channel_open(hello_flags);
    hello_flags |= HELLO_FORKED;
    return is_connected;
}

/* The constructors of other libraries run before this one's, and may allocate. The loader even does
 * so before there is an environment. */
static void start_from_environment(void) {
    if (!environ || atomic_exchange(&has_read_environment, true))
        return;
    const char *text = exec_find_settings();
    if (text)
        start(text);
}

bool agent_is_recording(void) {
    if (LIKELY(channel_is_open()))
        return true;
    bool is_new_child = channel_claim_after_fork();
    if (!is_new_child && atomic_load_explicit(&has_read_environment, memory_order_relaxed))
        return false;
    int saved_errno = errno;
    if (is_new_child) {
        sampler_reseed();
        channel_open(hello_flags);
    } else {
        start_from_environment();
    }
    errno = saved_errno;
    return channel_is_open();
}

/* Connects at once, since the child may go on to enter a sandbox. */
static void follow_fork(void) {
    if (agent_is_recording())
        timer_follow_fork();
}

__attribute__((constructor)) static void load(void) {
    int saved_errno = errno;
    heap_resolve();
    timer_resolve();
    exec_resolve();
    pthread_atfork(NULL, NULL, follow_fork);
    if (agent_is_recording()) {
        if (agent_settings.interval_bytes)
            heap_redirect();
        timer_start();
    }
    exec_remember_environment();
    errno = saved_errno;
}

/* The recorder makes one thread call this, while the others run on. */
EXPORTED enum agent_attach_result stacktop_agent_attach(const char *settings);
enum agent_attach_result stacktop_agent_attach(const char *settings) {
    if (agent_is_recording() && channel_is_recorder_alive())
        return AGENT_IS_BUSY;
    channel_close();
    sampler_forget();
    if (!start(settings))
        return AGENT_CANNOT_CONNECT;
    heap_redirect();
    return AGENT_ATTACHED;
}

/* AddressSanitizer would otherwise end a program in which any library is loaded before its own. */
EXPORTED const char *__asan_default_options(void);
const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
