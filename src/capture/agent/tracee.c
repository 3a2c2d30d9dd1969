#ifdef __x86_64__

#include "capture/agent/tracee.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    /* What the kernel holds in place of a result while a call is to be restarted. */
    RESTART_FIRST = 512,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_LAST = 516,
    RED_ZONE_BYTES = 128,
    DIRECTION_FLAG = 0x400,
    SYSCALL_STOP = SIGTRAP | 0x80,
};

#define STOP_TIMEOUT_NS (5 * NS_PER_SECOND)

static const uint8_t syscall_instruction[] = {0x0f, 0x05};

static bool is_interrupt_stop(int status) {
    return status >> 16 == PTRACE_EVENT_STOP;
}

/* A few calls, such as epoll_wait, fail with EINTR when their thread is merely stopped. They have
 * done nothing yet, so they are made to restart like the others. */
static void undo_interruption(struct tracee *tracee) {
    struct user_regs_struct *registers = &tracee->registers;
    long call = (long)registers->orig_rax;
    if (call < 0 || (long)registers->rax != -EINTR || call == SYS_close || call == SYS_connect)
        return;
    registers->rax = (uint64_t)-RESTART_UNLESS_HANDLED;
    ptrace(PTRACE_SETREGS, tracee->tid, NULL, registers);
}

enum tracee_hold tracee_hold(struct tracee *tracee, pid_t tid) {
    tracee->tid = tid;
    if (ptrace(PTRACE_SEIZE, tid, NULL, (void *)PTRACE_O_TRACESYSGOOD) != 0)
        return errno == ESRCH ? TRACEE_ELUSIVE : TRACEE_FORBIDDEN;
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    int status = 0;
    int64_t deadline_ns = clock_now_ns() + STOP_TIMEOUT_NS;
    while (waitpid(tid, &status, __WALL | WNOHANG) == 0) {
        if (clock_now_ns() > deadline_ns)
            return TRACEE_STUCK;
        usleep(20);
    }
    if (!WIFSTOPPED(status))
        return TRACEE_ELUSIVE;
    if (is_interrupt_stop(status) && WSTOPSIG(status) == SIGTRAP &&
        ptrace(PTRACE_GETREGS, tid, NULL, &tracee->registers) == 0) {
        undo_interruption(tracee);
        return TRACEE_HELD;
    }
    ptrace(PTRACE_DETACH, tid, NULL,
           (void *)(long)(is_interrupt_stop(status) ? 0 : WSTOPSIG(status)));
    return TRACEE_ELUSIVE;
}

void tracee_release(struct tracee *tracee) {
    ptrace(PTRACE_DETACH, tracee->tid, NULL, NULL);
}

long tracee_waiting_call(const struct tracee *tracee) {
    long result = (long)tracee->registers.rax;
    bool restarts = result <= -RESTART_FIRST && result >= -RESTART_LAST;
    return restarts ? (long)tracee->registers.orig_rax : -1;
}

size_t tracee_read(const struct tracee *tracee, uint64_t address, void *bytes, size_t size) {
    ssize_t got = process_vm_readv(tracee->tid, &(struct iovec){bytes, size}, 1,
                                   &(struct iovec){(void *)address, size}, 1, 0);
    return got < 0 ? 0 : (size_t)got;
}

bool tracee_write(const struct tracee *tracee, uint64_t address, const void *bytes, size_t size) {
    return process_vm_writev(tracee->tid, &(struct iovec){(void *)bytes, size}, 1,
                             &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

static bool save_vector_registers(struct tracee_calls *calls, int format) {
    struct iovec space = {calls->vector_registers, sizeof calls->vector_registers};
    if (ptrace(PTRACE_GETREGSET, calls->tracee->tid, (void *)(long)format, &space) != 0)
        return false;
    calls->vector_format = format;
    calls->vector_size = space.iov_len;
    return true;
}

static uint64_t fault_signals(void) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};
    uint64_t mask = 0;
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        mask |= UINT64_C(1) << (faults[i] - 1);
    return mask;
}

bool tracee_begin_calls(struct tracee_calls *calls, struct tracee *tracee, uint64_t code,
                        struct error *error) {
    calls->tracee = tracee;
    calls->stack_top = tracee->registers.rsp - RED_ZONE_BYTES;
    uint8_t bytes[32];
    const uint8_t *trap = memmem(bytes, tracee_read(tracee, code, bytes, sizeof bytes),
                                 syscall_instruction, sizeof syscall_instruction);
    if (!trap)
        return error_set(error, "its C library is not laid out as expected");
    calls->trap = code + (uint64_t)(trap - bytes);
    /* A fault that was blocked would cost the program its handler for it. */
    uint64_t blocked = ~fault_signals();
    if ((!save_vector_registers(calls, NT_X86_XSTATE) &&
         !save_vector_registers(calls, NT_PRFPREG)) ||
        ptrace(PTRACE_GETSIGMASK, tracee->tid, (void *)sizeof blocked, &calls->signal_mask) != 0 ||
        ptrace(PTRACE_SETSIGMASK, tracee->tid, (void *)sizeof blocked, &blocked) != 0)
        return error_from_errno(error, "the state of its thread cannot be saved");
    return true;
}

uint64_t tracee_push_text(struct tracee_calls *calls, const char *text) {
    size_t size = strlen(text) + 1;
    calls->stack_top -= size;
    return tracee_write(calls->tracee, calls->stack_top, text, size) ? calls->stack_top : 0;
}

static bool resume(pid_t tid, int request, int signal, int *status) {
    return ptrace(request, tid, NULL, (void *)(long)signal) == 0 &&
           waitpid(tid, status, __WALL) == tid && WIFSTOPPED(*status);
}

/* The thread is entering a system call whose number is the function's result. It makes a harmless
 * one instead, and stops again where the kernel decides whether to restart a call. */
static bool leave_trap(pid_t tid, struct user_regs_struct *registers) {
    registers->orig_rax = SYS_getpid;
    int status;
    return ptrace(PTRACE_SETREGS, tid, NULL, registers) == 0 &&
           ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0 && resume(tid, PTRACE_CONT, 0, &status);
}

bool tracee_call(struct tracee_calls *calls, uint64_t function, uint64_t first, uint64_t second,
                 uint64_t *result, struct error *error) {
    pid_t tid = calls->tracee->tid;
    uint64_t frame = calls->stack_top & ~UINT64_C(15);
    struct user_regs_struct registers = calls->tracee->registers;
    registers.rip = function;
    registers.rdi = first;
    registers.rsi = second;
    registers.rsp = frame - sizeof calls->trap;
    registers.orig_rax = (uint64_t)-1;
    registers.eflags &= ~(uint64_t)DIRECTION_FLAG;
    if (!tracee_write(calls->tracee, registers.rsp, &calls->trap, sizeof calls->trap) ||
        ptrace(PTRACE_SETREGS, tid, NULL, &registers) != 0)
        return error_from_errno(error, "a call cannot be set up on its stack");
    for (int status, signal = 0; resume(tid, PTRACE_SYSCALL, signal, &status);) {
        bool is_signal = !is_interrupt_stop(status) && WSTOPSIG(status) != SYSCALL_STOP;
        signal = is_signal ? WSTOPSIG(status) : 0;
        if (signal && fault_signals() >> (signal - 1) & 1)
            return error_set(error, "loading the agent raised \"%s\"", strsignal(signal));
        if (WSTOPSIG(status) == SYSCALL_STOP &&
            ptrace(PTRACE_GETREGS, tid, NULL, &registers) == 0 &&
            registers.rip == calls->trap + sizeof syscall_instruction && registers.rsp == frame) {
            *result = registers.orig_rax;
            if (leave_trap(tid, &registers))
                return true;
        }
    }
    return error_set(error, "it has ended");
}

void tracee_end_calls(struct tracee_calls *calls) {
    pid_t tid = calls->tracee->tid;
    ptrace(PTRACE_SETREGS, tid, NULL, &calls->tracee->registers);
    ptrace(PTRACE_SETREGSET, tid, (void *)(long)calls->vector_format,
           &(struct iovec){calls->vector_registers, calls->vector_size});
    ptrace(PTRACE_SETSIGMASK, tid, (void *)sizeof calls->signal_mask, &calls->signal_mask);
}

#endif
