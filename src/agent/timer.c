#include "agent/timer.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

#include "agent/heap.h"
#include "agent/linking.h"
#include "agent/stack.h"

/* It is ignored by default, so a program that resets its handlers behind libc's back survives, and
 * it leaves SIGPROF to the program's own profiler. */
#define TIMER_SIGNAL SIGURG

static struct {
    __typeof__(pthread_create) *pthread_create;
    __typeof__(thrd_create) *thrd_create;
    __typeof__(sigaction) *sigaction;
    __typeof__(signal) *signal;
    __typeof__(pthread_sigmask) *pthread_sigmask, *sigprocmask;
} next;

static const struct hook hooks[] = {
    {"sigaction", sigaction, &next.sigaction},
    {"signal", signal, &next.signal},
    {"pthread_sigmask", pthread_sigmask, &next.pthread_sigmask},
    {"sigprocmask", sigprocmask, &next.sigprocmask},
    {"thrd_create", thrd_create, &next.thrd_create},
    {"pthread_create", pthread_create, &next.pthread_create},
};

static bool is_sampling;
static pthread_key_t thread_end;
/* What the program believes the signal's action to be. It gets those that no timer sent. */
static struct sigaction program_action;
static PER_THREAD int thread_timer = -1;

void timer_resolve(void) {
    if (!next.pthread_create)
        linking_resolve(hooks, LENGTH_OF(hooks));
}

static void stop_thread(void *unused) {
    if (thread_timer >= 0)
        syscall(SYS_timer_delete, thread_timer);
    thread_timer = -1;
}

/* The first period is cut short at random, so that brief threads get their fair share. */
static void start_thread(void) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = TIMER_SIGNAL,
                             .sigev_value.sival_ptr = &is_sampling};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &thread_timer) != 0)
        return;
    uint64_t period_ns = agent_settings.period_ns, second_ns = 1000000000;
    uint64_t first_ns = (uint64_t)agent_clock_ns() * 0x9e3779b97f4a7c15 % period_ns + 1;
    struct itimerspec times = {{period_ns / second_ns, period_ns % second_ns},
                               {first_ns / second_ns, first_ns % second_ns}};
    syscall(SYS_timer_settime, thread_timer, 0, &times, NULL);
    pthread_setspecific(thread_end, &is_sampling);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, TIMER_SIGNAL);
    next.pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static void pass_to_program(int number, siginfo_t *info, void *context) {
    if (program_action.sa_handler == SIG_DFL || program_action.sa_handler == SIG_IGN)
        return;
    if (program_action.sa_flags & SA_SIGINFO)
        program_action.sa_sigaction(number, info, context);
    else
        program_action.sa_handler(number);
}

/* The kernel looks at CPU timers only on its tick, so one signal may stand for several periods. */
static void handle_signal(int number, siginfo_t *info, void *context) {
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &is_sampling) {
        pass_to_program(number, info, context);
        return;
    }
    int saved_errno = errno;
    if (agent_is_recording()) {
        struct {
            uint64_t time_ns, tid, periods;
            char name[AGENT_NAME_BYTES];
        } fields = {agent_clock_ns(), syscall(SYS_gettid), 1 + (uint64_t)info->si_overrun};
        syscall(SYS_prctl, PR_GET_NAME, fields.name);
        stack_send(RECORD_SAMPLE, &fields, sizeof fields, context);
    } else {
        stop_thread(NULL);
    }
    errno = saved_errno;
}

/* Other signals wait, since a handler that jumped away would leave a record unfinished. */
static int install_handler(struct sigaction *old) {
    struct sigaction action = {.sa_sigaction = handle_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    action.sa_flags |= program_action.sa_flags & SA_ONSTACK;
    sigfillset(&action.sa_mask);
    return next.sigaction(TIMER_SIGNAL, &action, old);
}

void timer_start(void) {
    if (!agent_settings.period_ns || pthread_key_create(&thread_end, stop_thread) != 0 ||
        install_handler(&program_action) != 0)
        return;
    is_sampling = true;
    start_thread();
}

void timer_follow_fork(void) {
    thread_timer = -1;
    if (is_sampling)
        start_thread();
}

struct thread_start {
    void *(*function)(void *);
    void *argument;
    thrd_start_t c11_function;
};

static struct thread_start enter_thread(void *argument) {
    struct thread_start start = *(struct thread_start *)argument;
    free(argument);
    start_thread();
    return start;
}

static void *run_thread(void *argument) {
    struct thread_start start = enter_thread(argument);
    return start.function(start.argument);
}

static int run_c11_thread(void *argument) {
    struct thread_start start = enter_thread(argument);
    return start.c11_function(start.argument);
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*function)(void *), void *argument) {
    timer_resolve();
    struct thread_start *start = is_sampling ? heap_allocate_unseen(sizeof *start) : NULL;
    if (!start)
        return next.pthread_create(thread, attributes, function, argument);
    *start = (struct thread_start){function, argument};
    int failure = next.pthread_create(thread, attributes, run_thread, start);
    if (failure)
        free(start);
    return failure;
}

/* glibc does not make these through the pthread_create() above. */
EXPORTED int thrd_create(thrd_t *thread, thrd_start_t function, void *argument) {
    timer_resolve();
    struct thread_start *start = is_sampling ? heap_allocate_unseen(sizeof *start) : NULL;
    if (!start)
        return next.thrd_create(thread, function, argument);
    *start = (struct thread_start){.argument = argument, .c11_function = function};
    int result = next.thrd_create(thread, run_c11_thread, start);
    if (result != thrd_success)
        free(start);
    return result;
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    timer_resolve();
    if (!is_sampling || number != TIMER_SIGNAL)
        return next.sigaction(number, action, old);
    struct sigaction previous = program_action;
    if (action) {
        program_action = *action;
        install_handler(NULL);
    }
    if (old)
        *old = previous;
    return 0;
}

EXPORTED sighandler_t signal(int number, sighandler_t handler) {
    timer_resolve();
    if (!is_sampling || number != TIMER_SIGNAL)
        return next.signal(number, handler);
    struct sigaction old;
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, &old);
    return old.sa_handler;
}

/* Worker threads commonly block every signal, and would then never be sampled. */
static const sigset_t *spare_timer_signal(int how, const sigset_t *signals, sigset_t *copy) {
    timer_resolve();
    if (!is_sampling || !signals || how == SIG_UNBLOCK)
        return signals;
    *copy = *signals;
    sigdelset(copy, TIMER_SIGNAL);
    return copy;
}

EXPORTED int pthread_sigmask(int how, const sigset_t *signals, sigset_t *old) {
    sigset_t copy;
    signals = spare_timer_signal(how, signals, &copy);
    return next.pthread_sigmask(how, signals, old);
}

EXPORTED int sigprocmask(int how, const sigset_t *signals, sigset_t *old) {
    sigset_t copy;
    signals = spare_timer_signal(how, signals, &copy);
    return next.sigprocmask(how, signals, old);
}
