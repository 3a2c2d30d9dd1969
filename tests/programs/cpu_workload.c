/* Spends known amounts of CPU time in known places. usage: cpu_workload MODE MILLISECONDS */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa, optimize("no-optimize-sibling-calls"))) static

static volatile unsigned sink;
static long budget_us;

static long cpu_time_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

__attribute__((always_inline)) static inline void inlined_spin(long duration_us) {
    for (long end_us = cpu_time_us() + duration_us; cpu_time_us() < end_us;)
        for (unsigned i = 0; i < 20000; i++)
            sink = i;
}

KEPT void sixty(void) {
    inlined_spin(6 * 6170L);
}

KEPT void thirty(void) {
    inlined_spin(3 * 6170L);
}

KEPT void ten(void) {
    inlined_spin(6170);
}

static void split(void) {
    while (cpu_time_us() < budget_us) {
        sixty();
        thirty();
        ten();
    }
}

KEPT int compare_slowly(const void *a, const void *b) {
    inlined_spin(budget_us);
    return 0;
}

KEPT void *in_thread(void *name) {
    pthread_setname_np(pthread_self(), name);
    qsort((int[]){1, 2}, 2, sizeof(int), compare_slowly);
    return NULL;
}

KEPT void in_child(void) {
    inlined_spin(budget_us);
}

KEPT void *wait_then_work(void *unused) {
    getchar();
    in_thread("early");
    return NULL;
}

/* One thread exists from the start. The rest are born after a byte of input, or its end. */
static void family(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, wait_then_work, NULL);
    puts("ready");
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, in_thread, "late");
    pthread_join(thread, NULL);
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    wait(NULL);
}

KEPT void descend(int kibibytes) {
    volatile unsigned char padding[1024];
    padding[0] = 1;
    if (kibibytes)
        descend(kibibytes - 1);
    else
        inlined_spin(budget_us);
    sink = padding[0];
}

/* Returns the page that it touched, which is at the stack pointer. */
KEPT uintptr_t touch_far_down(void) {
    volatile unsigned char padding[32768];
    padding[0] = 1;
    return (uintptr_t)padding & -(uintptr_t)getpagesize();
}

/* Spends much of its time in the page fault that grows the stack. */
static void grow(void) {
    while (cpu_time_us() < budget_us)
        madvise((void *)touch_far_down(), (size_t)getpagesize(), MADV_DONTNEED);
}

KEPT void wander(unsigned long long path, int depth) {
    if (!depth)
        for (unsigned i = 0; i < 50000; i++)
            sink = i;
    else if (path & 1)
        wander(path >> 1, depth - 1), sink = 1;
    else
        wander(path >> 1, depth - 1), sink = 2;
}

/* Hardly any stack is seen twice. */
static void maze(void) {
    for (unsigned step = 1; cpu_time_us() < budget_us; step++)
        wander(step * 0x9e3779b97f4a7c15ULL, 60);
}

static void jit(int names_late) {
#if defined(__x86_64__)
    /* push %rbp; mov %rsp,%rbp; 1: dec %edi; jnz 1b; pop %rbp; ret */
    static const unsigned char count_down[] = {0x55, 0x48, 0x89, 0xe5, 0xff,
                                               0xcf, 0x75, 0xfc, 0x5d, 0xc3};
#else
    /* 1: subs w0, w0, #1; b.ne 1b; ret */
    static const unsigned count_down[] = {0x71000400, 0x54ffffe1, 0xd65f03c0};
#endif
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, count_down, sizeof count_down);
    __builtin___clear_cache(code, code + sizeof count_down);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx %zx Script.hot loop\n", (unsigned long)code, sizeof count_down);
    if (!names_late)
        fflush(map);
    puts(path);
    while (cpu_time_us() < budget_us)
        ((void (*)(int))code)(1000000);
    fclose(map);
}

static void *linger(void *unused) {
    inlined_spin(budget_us);
    return NULL;
}

int main(int argc, char **argv) {
    const char *mode = argv[1];
    budget_us = strtol(argv[2], NULL, 10) * 1000;
    setvbuf(stdout, NULL, _IOLBF, 0);
    pthread_t thread;
    if (strcmp(mode, "split") == 0 || strcmp(mode, "crash") == 0) {
        printf("pid %d\n", getpid());
        split();
    } else if (strcmp(mode, "family") == 0) {
        family();
    } else if (strcmp(mode, "deep") == 0) {
        descend((int)strtol(argv[3], NULL, 10));
    } else if (strcmp(mode, "grow") == 0) {
        grow();
    } else if (strcmp(mode, "maze") == 0) {
        maze();
    } else if (strcmp(mode, "jit") == 0) {
        jit(argc > 3);
    } else if (pthread_create(&thread, NULL, linger, NULL) == 0) {
        pthread_exit(NULL);
    }
    if (strcmp(mode, "crash") == 0)
        raise(SIGSEGV);
    return 0;
}
