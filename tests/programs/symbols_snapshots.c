/* Interrupts itself, and writes its registers and stack each time as `perf record -o -` would.
 * That needs no perf_event_open, so it also works under qemu-user.
 *
 *     symbols_snapshots calls|signal|frame-pointer|deep|every-instruction > FILE */
#define _GNU_SOURCE
#include <link.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noclone, used))

enum {
    PID = 1,
    WANTED = 20,
    STACK_COPY = 16384,
    RECORD_ATTRIBUTES = 64,
    RECORD_FEATURE = 80,
    FEATURE_MACHINE = 6,
};

static volatile int sink, is_armed, taken;
static char *stack_end;

/* Each machine has: its name, perf's registers, and a caller with a frame but no unwind table. */
void call_without_table(void (*function)(void));
#define WITHOUT_TABLE(code)                                                                        \
    __asm__(".text\n.p2align 4\n.type call_without_table, %function\ncall_without_table:\n" code   \
            "\n.size call_without_table, . - call_without_table")

#if defined(__x86_64__)
#define MACHINE "x86_64"
#define REGISTER_MASK 0xff01ffULL
#define SP_INDEX 7
#define PC_INDEX 8
static void read_registers(const mcontext_t *context, uint64_t *out) {
    static const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
                                REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (size_t i = 0; i < sizeof order / sizeof *order; i++)
        out[i] = (uint64_t)context->gregs[order[i]];
}
WITHOUT_TABLE("push %rbp; mov %rsp, %rbp; sub $48, %rsp; call *%rdi; leave; ret");
#elif defined(__aarch64__)
#define MACHINE "aarch64"
#define REGISTER_MASK 0x1ffffffffULL
#define SP_INDEX 31
#define PC_INDEX 32
static void read_registers(const mcontext_t *context, uint64_t *out) {
    memcpy(out, context->regs, sizeof context->regs);
    out[SP_INDEX] = context->sp;
    out[PC_INDEX] = context->pc;
}
WITHOUT_TABLE("stp x29, x30, [sp, -64]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 64; ret");
/* As in the kernel's vdso, which qemu does not supply. */
void return_from_signal(void);
__asm__(".text\n.globl return_from_signal\n.type trampoline, %function\ntrampoline: nop\n"
        "return_from_signal: mov x8, 139; svc 0\n.size trampoline, . - trampoline");
#else
#define MACHINE "armv7l"
#define REGISTER_MASK 0xffffULL
#define SP_INDEX 13
#define PC_INDEX 15
static void read_registers(const mcontext_t *context, uint64_t *out) {
    unsigned long registers[16];
    memcpy(registers, (const char *)context + offsetof(mcontext_t, arm_r0), sizeof registers);
    for (int i = 0; i < 16; i++)
        out[i] = registers[i];
}
void call_without_table(void (*function)(void)) {
    function();
}
#endif

static void put(const void *bytes, size_t size) {
    if (write(STDOUT_FILENO, bytes, size) != (ssize_t)size)
        _exit(1);
}

static void put_record(uint32_t type, const void *body, size_t size) {
    struct perf_event_header header = {type, PERF_RECORD_MISC_USER, sizeof header + size};
    put(&header, sizeof header);
    put(body, size);
}

static int put_mappings(struct dl_phdr_info *object, size_t size, void *program) {
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        uint64_t slack = segment->p_vaddr % 4096;
        struct {
            uint32_t pid, tid;
            uint64_t start, size, offset;
            char path[4096];
        } mapping = {PID, PID, object->dlpi_addr + segment->p_vaddr - slack,
                     segment->p_memsz + slack, segment->p_offset - slack};
        if (realpath(*object->dlpi_name ? object->dlpi_name : program, mapping.path))
            put_record(PERF_RECORD_MMAP, &mapping, sizeof mapping);
    }
    return 0;
}

static void put_preamble(char *program) {
    struct {
        char magic[8];
        uint64_t size;
    } header = {{'P', 'E', 'R', 'F', 'I', 'L', 'E', '2'}, sizeof header};
    put(&header, sizeof header);
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof event,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = 1,
        .sample_type =
            PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTER_MASK,
        .sample_stack_user = STACK_COPY,
    };
    put_record(RECORD_ATTRIBUTES, &event, sizeof event);
    struct {
        uint64_t feature;
        uint32_t size;
        char name[12];
    } machine = {FEATURE_MACHINE, sizeof machine.name, MACHINE};
    put_record(RECORD_FEATURE, &machine, sizeof machine);
    dl_iterate_phdr(put_mappings, program);
}

static void take_snapshot(int signal, siginfo_t *info, void *context) {
    static struct {
        uint64_t ip;
        uint32_t pid, tid;
        uint64_t abi, registers[__builtin_popcountll(REGISTER_MASK)], size;
        char stack[STACK_COPY];
        uint64_t used;
    } sample = {.pid = PID, .tid = PID, .abi = sizeof(long) / 4, .size = STACK_COPY};
    if (!is_armed)
        return;
    read_registers(&((ucontext_t *)context)->uc_mcontext, sample.registers);
    const char *sp = (const char *)(uintptr_t)sample.registers[SP_INDEX];
    sample.ip = sample.registers[PC_INDEX];
    sample.used = stack_end - sp < STACK_COPY ? (uint64_t)(stack_end - sp) : STACK_COPY;
    memcpy(sample.stack, sp, sample.used);
    put_record(PERF_RECORD_SAMPLE, &sample, sizeof sample);
    if (signal == SIGALRM && ++taken == WANTED)
        is_armed = 0;
}

static KEEP void spin(void) {
    is_armed = !taken;
    while (is_armed)
        sink++;
}

static KEEP int compare(const void *a, const void *b) {
#ifdef DIRECTIVES
    __asm__(DIRECTIVES);
#endif
    spin();
    return *(const int *)a - *(const int *)b;
}

/* Its frame has no fixed size, and is realigned. */
static KEEP void awkward(int count) {
    _Alignas(64) int numbers[2] = {2, 1};
    volatile char *room = __builtin_alloca((size_t)count);
    room[0] = 0;
    qsort(numbers, 2, sizeof *numbers, compare);
    sink += numbers[0] + room[0];
}

static KEEP void handler(int signal) {
    spin();
    sink++;
}

static KEEP void interrupted(void) {
#ifdef __aarch64__
    enum {
        HAS_RESTORER = 0x04000000
    };
    uintptr_t action[4] = {(uintptr_t)handler, HAS_RESTORER, (uintptr_t)return_from_signal};
    syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, sizeof(uint64_t));
#else
    signal(SIGUSR1, handler);
#endif
    kill(getpid(), SIGUSR1);
    sink++;
}

static KEEP void recurse(int depth) {
    volatile char room[1024];
    room[0] = 0;
    if (depth)
        recurse(depth - 1);
    else
        spin();
    sink += room[0];
}

/* Steps through prologues, epilogues, PLT stubs and the dynamic linker's lazy binding. */
static KEEP void every_instruction(void) {
#ifdef __x86_64__
    taken = WANTED;
    is_armed = 1;
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | 0x100);
    awkward(sink + 16);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~0x100ULL);
#endif
}

int main(int count, char **arguments) {
    static char handler_stack[1 << 17];
    stack_end = (char *)arguments;
    put_preamble(arguments[0]);
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    struct sigaction action = {.sa_sigaction = take_snapshot, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGALRM, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    if (strcmp(arguments[1], "every-instruction") == 0) {
        every_instruction();
        return 0;
    }
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    if (strcmp(arguments[1], "calls") == 0)
        awkward(count * 16);
    else if (strcmp(arguments[1], "signal") == 0)
        interrupted();
    else if (strcmp(arguments[1], "frame-pointer") == 0)
        call_without_table(spin);
    else
        recurse(32);
    return 0;
}
