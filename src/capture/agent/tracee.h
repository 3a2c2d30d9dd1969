/* One thread of another process, held still with ptrace. Only the thread that took hold of it may
 * go on to use it. It exists on x86-64 only. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#include "base/error.h"

struct tracee {
    pid_t tid;
    struct user_regs_struct registers; /* as it was stopped, and as it will go on */
};

enum tracee_hold {
    TRACEE_HELD,
    TRACEE_ELUSIVE, /* it has ended, is stopped or was taking a signal */
    TRACEE_FORBIDDEN,
    TRACEE_STUCK, /* in the kernel; it stays traced until this process ends */
};

enum tracee_hold tracee_hold(struct tracee *tracee, pid_t tid);
/* It goes on as if nothing had happened, back into any system call that it was waiting in. */
void tracee_release(struct tracee *tracee);

/* The system call in which it was waiting; -1 when it was not. */
long tracee_waiting_call(const struct tracee *tracee);

/* Returns how many bytes could be read. */
size_t tracee_read(const struct tracee *tracee, uint64_t address, void *bytes, size_t size);
bool tracee_write(const struct tracee *tracee, uint64_t address, const void *bytes, size_t size);

/* A series of calls on the thread's own stack, with its signals held back. */
struct tracee_calls {
    struct tracee *tracee;
    uint64_t trap;      /* a syscall instruction, to which each call returns */
    uint64_t stack_top; /* below everything in use */
    uint64_t signal_mask;
    int vector_format;
    size_t vector_size;
    uint8_t vector_registers[16384];
};

/* `code` is the address of a short function that makes a system call. */
bool tracee_begin_calls(struct tracee_calls *calls, struct tracee *tracee, uint64_t code,
                        struct error *error);
/* Returns the address of a copy on the stack; 0 on failure. */
uint64_t tracee_push_text(struct tracee_calls *calls, const char *text);
bool tracee_call(struct tracee_calls *calls, uint64_t function, uint64_t first, uint64_t second,
                 uint64_t *result, struct error *error);
/* Follows every successful begin. */
void tracee_end_calls(struct tracee_calls *calls);
