/* A switch that ends waits on other threads. */
#pragma once

#include <stdbool.h>

struct cancel;

struct cancel *cancel_create(void);
/* Safe from any thread, and from a signal handler. It stays on until it is reset. */
void cancel_trigger(struct cancel *cancel);
void cancel_reset(struct cancel *cancel);
/* NULL is a switch that is never on. */
bool cancel_is_triggered(const struct cancel *cancel);
/* Readable while the switch is on, for poll(); -1 for NULL. */
int cancel_fd(const struct cancel *cancel);
void cancel_free(struct cancel *cancel);
