/* Threads that leave signals from outside to the program's own thread. */
#pragma once

#include <pthread.h>

#include "base/error.h"

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument, struct error *error);
