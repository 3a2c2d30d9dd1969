/* Burns 600 ms of CPU time on the main thread, 300 ms on a thread that blocks every signal, and
 * 200 ms in a forked child. It has a use of its own for the agent's timer signal. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t signal_count;

#define BURN(name, ms)                                                                             \
    static __attribute__((noipa)) void name(void) {                                                \
        struct timespec used = {0};                                                                \
        while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < (ms)) {                               \
            for (volatile int i = 0; i < 1000000; i++)                                             \
                continue;                                                                          \
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);                                         \
        }                                                                                          \
    }

BURN(burn_main, 600)
BURN(burn_thread, 300)
BURN(burn_child, 200)

static void *work(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    burn_thread();
    return NULL;
}

static void count_signal(int number) {
    signal_count++;
}

int main(void) {
    if (signal(SIGURG, count_signal) != SIG_DFL)
        return 1;
    if (fork() == 0) {
        burn_child();
        return 0;
    }
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    burn_main();
    pthread_join(thread, NULL);
    wait(NULL);
    raise(SIGURG);
    printf("%d signal\n", signal_count);
    return 0;
}
