/* Spends CPU time in known functions: in the main thread, in another thread, in a forked child, and
 * in code that it generates and names in /tmp/perf-PID.map when it is given an argument. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noclone))

static long thread_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define SPIN(ms)                                                                                   \
    for (long end = thread_ms() + (ms); thread_ms() < end;)                                        \
        for (volatile int i = 0; i < 20000; i++)

KEEP static void inner(void) {
    SPIN(80);
}

KEEP static void outer(void) {
    inner();
    SPIN(40);
}

KEEP static void *in_thread(void *unused) {
    SPIN(40);
    return unused;
}

KEEP static void in_child(void) {
    SPIN(40) getppid();
}

static int run_generated_code(void) {
    /* x86-64: mov ecx, 100000; again: dec ecx; jnz again; ret */
    static const unsigned char code[] = {0xb9, 0xa0, 0x86, 1, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3};
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    void *page = mmap(NULL, 4096, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FILE *names = page == MAP_FAILED ? NULL : fopen(path, "w");
    if (!names)
        return 1;
    memcpy(page, code, sizeof code);
    fprintf(names, "%lx %zx generated loop\n", (unsigned long)page, sizeof code);
    fclose(names);
    puts(path);
    for (long end = thread_ms() + 80; thread_ms() < end;)
        ((void (*)(void))page)();
    return 0;
}

int main(int count, char **arguments) {
    if (count > 1)
        return run_generated_code();
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    outer();
    pthread_join(thread, NULL);
    return wait(NULL) < 0;
}
