#ifdef __x86_64__

#include "capture/agent/survey.h"

#include <asm/perf_regs.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/agent/programs.h"
#include "readers/perf/address_space.h"
#include "symbols/binaries.h"
#include "symbols/unwind.h"

enum {
    MOST_STACK_BYTES = 1 << 20,
    MOST_MAPS_BYTES = 256 << 20,
};

enum code_role {
    CODE_PROGRAM,
    CODE_LIBC,
    CODE_LOADER,
    CODE_ALLOCATOR,
};

struct code {
    uint64_t start, end;
    enum code_role role;
    struct unwind_code unwind;
    int fd; /* open for the C library's files only */
};

struct survey {
    pid_t pid;
    VECTOR(struct code) codes;
    struct binaries *binaries;
    struct unwinder *unwinder;
    uint8_t stack[MOST_STACK_BYTES];
};

static enum code_role role_of(int fd, const char *path) {
    /* Before glibc 2.34, parts of it were libraries of their own. */
    if (programs_find_export(fd, "gnu_get_libc_version") ||
        text_starts_with(text_base_name(path), "libpthread") ||
        text_starts_with(text_base_name(path), "libdl-"))
        return CODE_LIBC;
    if (programs_find_export(fd, "_rtld_global"))
        return CODE_LOADER;
    return programs_find_export(fd, "malloc") ? CODE_ALLOCATOR : CODE_PROGRAM;
}

static void add_code(struct survey *survey, const struct region *mapping) {
    struct code code = {mapping->start, mapping->start + mapping->size, .fd = -1};
    struct mapped_file file = {survey->pid, mapping->path, code.start, code.end, mapping->inode};
    int fd = mapping->path[0] == '/' ? binaries_open_mapped(&file, NULL) : -1;
    if (fd >= 0) {
        code.role = role_of(fd, mapping->path);
        code.fd = code.role == CODE_LIBC ? dup(fd) : -1;
        code.unwind.binary = binaries_adopt(survey->binaries, fd, mapping->path, NULL);
    }
    if (code.unwind.binary)
        code.unwind.bias =
            binary_mapping_bias(code.unwind.binary, code.start, mapping->file_offset);
    vector_push(&survey->codes, code);
}

struct survey *survey_create(pid_t pid, struct error *error) {
    struct survey *survey = memory_zeroed(1, sizeof *survey);
    survey->pid = pid;
    survey->binaries = binaries_create();
    survey->unwinder = unwinder_create();
    char *path = memory_format("/proc/%d/maps", pid);
    struct buffer maps = {0};
    bool is_read = file_read_all(path, MOST_MAPS_BYTES, &maps, error);
    char *rest = buffer_text(&maps);
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct region mapping;
        if (address_space_parse_line(line, &mapping) && !mapping.is_data)
            add_code(survey, &mapping);
    }
    buffer_free(&maps);
    free(path);
    if (survey_find_function(survey, "gnu_get_libc_version"))
        return survey;
    if (is_read)
        error_set(error, "no readable copy of glibc is loaded in it");
    survey_free(survey);
    return NULL;
}

void survey_free(struct survey *survey) {
    vector_each (code, &survey->codes) {
        if (code->fd >= 0)
            close(code->fd);
    }
    vector_free(&survey->codes);
    unwinder_free(survey->unwinder);
    binaries_free(survey->binaries);
    free(survey);
}

uint64_t survey_find_function(const struct survey *survey, const char *name) {
    vector_each (code, &survey->codes) {
        uint64_t address = code->fd >= 0 ? programs_find_export(code->fd, name) : 0;
        if (address && code->unwind.binary)
            return code->unwind.bias + address;
    }
    return 0;
}

static const struct code *code_at(const struct survey *survey, uint64_t address) {
    vector_each (code, &survey->codes) {
        if (address >= code->start && address < code->end)
            return code;
    }
    return NULL;
}

static bool find_code(void *survey, uint64_t address, struct unwind_code *found) {
    const struct code *code = code_at(survey, address);
    if (code)
        *found = code->unwind;
    return code != NULL;
}

static struct unwind_result take_stack(struct survey *survey, const struct tracee *tracee) {
    const struct user_regs_struct *held = &tracee->registers;
    const uint64_t all[PERF_REG_X86_64_MAX] = {
        held->rax, held->rbx, held->rcx, held->rdx, held->rsi,
        held->rdi, held->rbp, held->rsp, held->rip, [PERF_REG_X86_R8] = held->r8,
        held->r9,  held->r10, held->r11, held->r12, held->r13,
        held->r14, held->r15};
    struct unwind_sample sample = {
        .machine = EM_X86_64,
        .register_mask = (UINT64_C(1) << PERF_REG_X86_64_MAX) - 1,
        .registers = all,
        .stack = survey->stack,
        .stack_size = tracee_read(tracee, held->rsp, survey->stack, sizeof survey->stack),
        .space = 1,
        .find = find_code,
        .context = survey,
    };
    return unwind_stack(survey->unwinder, &sample);
}

/* Waits that the allocator never makes. It does wait for its own locks, with a plain FUTEX_WAIT,
 * and it writes its statistics while it holds them. */
static bool is_idle(const struct tracee *tracee) {
    static const long waits[] = {
        SYS_read,          SYS_readv,           SYS_recvfrom,        SYS_recvmsg,
        SYS_recvmmsg,      SYS_accept,          SYS_accept4,         SYS_poll,
        SYS_ppoll,         SYS_select,          SYS_pselect6,        SYS_epoll_wait,
        SYS_epoll_pwait,   SYS_pause,           SYS_nanosleep,       SYS_wait4,
        SYS_waitid,        SYS_clock_nanosleep, SYS_msgrcv,          SYS_semtimedop,
        SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_restart_syscall, SYS_io_uring_enter,
    };
    long call = tracee_waiting_call(tracee);
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        if (call == waits[i])
            return true;
    return call == SYS_futex && ((int)tracee->registers.rsi & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
}

static bool is_signal_return(const struct tracee *tracee, uint64_t address) {
    static const uint8_t sigreturn[] = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05};
    uint8_t bytes[sizeof sigreturn + 1];
    return memmem(bytes, tracee_read(tracee, address, bytes, sizeof bytes), sigreturn,
                  sizeof sigreturn);
}

static enum code_role role_at(const struct survey *survey, uint64_t address) {
    const struct code *code = code_at(survey, address);
    return code ? code->role : CODE_PROGRAM;
}

/* The C library may be at the root, where it starts a thread, and at the leaf if the thread is idle
 * there. Anywhere between, it has called back into the program, perhaps with a lock held. */
enum survey_verdict survey_judge(struct survey *survey, const struct tracee *tracee) {
    struct unwind_result stack = take_stack(survey, tracee);
    bool is_safe = stack.end == UNWIND_WHOLE, is_past_leaf = false, is_at_root = false;
    for (size_t i = 0; i < stack.count; i++) {
        enum code_role role = role_at(survey, stack.addresses[i]);
        if (role == CODE_LOADER)
            return THREAD_IS_IN_LOADER;
        if (role == CODE_LIBC) {
            is_safe &=
                (is_past_leaf || is_idle(tracee)) && !is_signal_return(tracee, stack.addresses[i]);
            is_at_root = is_past_leaf;
        } else {
            /* The main thread's outermost frame is the program's _start. */
            is_safe &= role == CODE_PROGRAM && (!is_at_root || i == stack.count - 1);
            is_past_leaf = true;
        }
    }
    return is_safe ? THREAD_IS_SAFE : THREAD_IS_UNSAFE;
}

#endif
