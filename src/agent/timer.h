/* CPU sampling for when the kernel denies perf events: each thread has a timer on its own CPU
 * clock, whose signal handler takes the stack. */
#pragma once

void timer_resolve(void);
/* On the main thread. Does nothing unless the settings ask for timers. */
void timer_start(void);
/* In a forked child, which inherits no timers. */
void timer_follow_fork(void);
