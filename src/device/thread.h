/* Threads for device work. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* The thread has every signal blocked, so a write to a closed socket is only an error there. */
bool device_start_thread(pthread_t *thread, void *(*run)(void *), void *argument,
                         struct error *error);
