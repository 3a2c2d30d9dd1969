/* Threads that allocate, pass blocks to each other, fork, load and unload a library and take
 * signals, all at once. Usage: agent_stress LIBRARY ROUNDS */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 16,
    BLOCKS_A_ROUND = 500,
    CHILD_STATUS = 7,
};

static const char *library;
static int rounds;
static void *_Atomic shared[64];
static atomic_int children, faults;
static void *volatile sink;

static __attribute__((noipa)) void pass_blocks(void) {
    for (int i = 0; i < BLOCKS_A_ROUND; i++) {
        errno = 0;
        free(atomic_exchange(&shared[i % 64], realloc(malloc(100), 300)));
        faults += *(volatile int *)&errno != 0;
    }
}

static __attribute__((noipa)) void leak_in_child(void) {
    sink = malloc(5000);
}

static void run_child(int round) {
    pid_t child = fork();
    if (child == 0) {
        leak_in_child();
        if (round % 2)
            execl("/bin/sh", "sh", "-c", "exit 7", NULL);
        _exit(CHILD_STATUS);
    }
    int status = 0;
    waitpid(child, &status, 0);
    children += WIFEXITED(status) && WEXITSTATUS(status) == CHILD_STATUS;
}

static void *work(void *is_loader) {
    for (int round = 0; round < rounds; round++) {
        pass_blocks();
        if (!is_loader) {
            run_child(round);
            continue;
        }
        void *handle = dlopen(library, RTLD_NOW);
        ((void (*)(void))dlsym(handle, "plugin_run"))();
        dlclose(handle);
    }
    return NULL;
}

static void ignore(int number) {
}

int main(int count, char **words) {
    if (count != 3)
        return 2;
    library = words[1];
    rounds = atoi(words[2]);
    signal(SIGALRM, ignore);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)(i % 2));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 64; i++)
        free(shared[i]);
    printf("%d children, %d faults\n", children, faults);
    return 3;
}
