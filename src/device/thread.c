#include "device/thread.h"

#include <signal.h>
#include <string.h>

bool device_start_thread(pthread_t *thread, void *(*run)(void *), void *argument,
                         struct error *error) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !cause || error_set(error, "cannot start a thread: %s", strerror(cause));
}
