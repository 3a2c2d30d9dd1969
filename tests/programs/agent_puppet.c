/* Says its pid, then does what each line of its input says, and answers "ok".
 *
 *   leak          keeps 100 blocks of 1,000 bytes
 *   churn         allocates and frees a million blocks, more than the agent's ring can tell of
 *   load LIBRARY  loads a plugin, runs it and unloads it
 *   spin          allocates and computes until SIGUSR1, checking its registers and errno
 *   poll          waits in epoll_wait for the next line, which must not be interrupted
 *   hold          waits for the next line with the loader's lock held */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *volatile sink;
static volatile sig_atomic_t is_told_to_stop;

static __attribute__((noipa)) void leak(void) {
    for (int i = 0; i < 100; i++)
        sink = malloc(1000);
}

static __attribute__((noipa)) void churn(int count) {
    for (int i = 0; i < count; i++) {
        sink = malloc(100);
        free(sink);
    }
}

static void load(const char *library) {
    void *handle = dlopen(library, RTLD_LAZY);
    ((void (*)(void))dlsym(handle, "plugin_run"))();
    dlclose(handle);
}

static void stop_spinning(int number) {
    is_told_to_stop = 1;
}

static void spin(void) {
    signal(SIGUSR1, stop_spinning);
    puts("ok");
    errno = EDOM;
    while (!is_told_to_stop) {
        churn(10);
        double sum = 0;
        for (volatile int i = 0; i < 1000; i++)
            sum += i;
        if (sum != 499500 || *(volatile int *)&errno != EDOM)
            abort();
    }
}

static void poll_input(void) {
    int fd = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(fd, EPOLL_CTL_ADD, 0, &event);
    puts("ok");
    if (epoll_wait(fd, &event, 1, -1) != 1 || getchar() != '\n')
        abort();
}

static int hold(struct dl_phdr_info *info, size_t size, void *context) {
    puts("ok");
    return getchar() != 0;
}

int main(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%d\n", getpid());
    for (char line[4096]; fgets(line, sizeof line, stdin); puts("ok")) {
        line[strcspn(line, "\n")] = '\0';
        if (strcmp(line, "leak") == 0)
            leak();
        else if (strcmp(line, "churn") == 0)
            churn(1000000);
        else if (strncmp(line, "load ", 5) == 0)
            load(line + 5);
        else if (strcmp(line, "spin") == 0)
            spin();
        else if (strcmp(line, "poll") == 0)
            poll_input();
        else if (strcmp(line, "hold") == 0)
            dl_iterate_phdr(hold, NULL);
    }
    return 0;
}
