#include "agent/exec.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/linking.h"

#define SETTINGS_PREFIX AGENT_VARIABLE "="
#define PRELOAD_PREFIX "LD_PRELOAD="
/* Ends the settings when they are the agent's own addition. */
#define ADDED_MARK "added"

enum {
    MOST_STACK_BYTES = 16384, /* a new environment is made on the stack, for the sake of vfork */
    NEW_ENTRIES = 3,          /* two variables and the NULL */
    MOST_ARGUMENT_BYTES = 128 << 10, /* the kernel's limit */
};

static struct {
    __typeof__(execve) *execve, *execvpe;
    __typeof__(posix_spawn) *posix_spawn, *posix_spawnp;
    __typeof__(fexecve) *fexecve;
    __typeof__(system) *system;
    __typeof__(popen) *popen;
} next;

static const struct hook hooks[] = {
    {"posix_spawn", posix_spawn, &next.posix_spawn},
    {"posix_spawnp", posix_spawnp, &next.posix_spawnp},
    {"system", system, &next.system},
    {"popen", popen, &next.popen},
    {"fexecve", fexecve, &next.fexecve},
    {"execvpe", execvpe, &next.execvpe},
    {"execve", execve, &next.execve},
};

static char added_settings[256], own_preload[1024];

void exec_resolve(void) {
    if (!next.execve)
        linking_resolve(hooks, LENGTH_OF(hooks));
}

/* Not with getenv(), which shells replace. */
static char *const *find_variable(char *const *environment, const char *prefix) {
    for (; environment && *environment; environment++)
        if (strncmp(*environment, prefix, strlen(prefix)) == 0)
            return environment;
    return NULL;
}

const char *exec_find_settings(void) {
    char *const *found = find_variable(environ, SETTINGS_PREFIX);
    return found ? *found + strlen(SETTINGS_PREFIX) : NULL;
}

/* The list keeps its length, with NULLs at the end. */
static void remove_variable(const char *prefix) {
    for (char **entry = (char **)find_variable(environ, prefix); entry && *entry; entry++)
        entry[0] = entry[1];
}

static void hide_additions(void) {
    remove_variable(SETTINGS_PREFIX);
    char *const *preload = find_variable(environ, own_preload);
    if (!preload)
        return;
    const char *others = *preload + strlen(own_preload);
    if (*others == ':')
        memmove(*preload + strlen(PRELOAD_PREFIX), others + 1, strlen(others));
    else
        remove_variable(PRELOAD_PREFIX);
}

void exec_remember_environment(void) {
    const char *settings = exec_find_settings();
    Dl_info self;
    if (!settings || !dladdr(__ehdr_start, &self) || strpbrk(self.dli_fname, " :") ||
        sizeof SETTINGS_PREFIX ADDED_MARK + strlen(settings) > sizeof added_settings ||
        sizeof PRELOAD_PREFIX + strlen(self.dli_fname) > sizeof own_preload)
        return;
    bool was_added = strstr(settings, ADDED_MARK) != NULL;
    stpcpy(stpcpy(stpcpy(added_settings, SETTINGS_PREFIX), settings), was_added ? "" : ADDED_MARK);
    stpcpy(stpcpy(own_preload, PRELOAD_PREFIX), self.dli_fname);
    if (was_added)
        hide_additions();
}

/* What an environment lacks. */
struct additions {
    bool needs_library, needs_settings;
    bool is_hopeless;    /* the program will run without the agent */
    const char *preload; /* its own LD_PRELOAD, if it has one */
    size_t count;
    size_t bytes; /* of room for the new list and its LD_PRELOAD; 0 when it will do as it is */
};

static struct additions plan_additions(char *const *environment) {
    char *const *preload = find_variable(environment, PRELOAD_PREFIX);
    struct additions plan = {.preload = preload ? *preload : NULL};
    plan.needs_library = !plan.preload || !strstr(plan.preload, AGENT_LIBRARY);
    plan.needs_settings = !find_variable(environment, SETTINGS_PREFIX);
    /* After a chroot, naming the library would only make the loader complain. */
    plan.is_hopeless = *own_preload ? syscall(SYS_faccessat, AT_FDCWD,
                                              own_preload + strlen(PRELOAD_PREFIX), R_OK) != 0
                                    : plan.needs_library || plan.needs_settings;
    if (plan.is_hopeless || !(plan.needs_library || plan.needs_settings))
        return plan;
    while (environment && environment[plan.count])
        plan.count++;
    size_t bytes = (plan.count + NEW_ENTRIES) * sizeof(char *) + strlen(own_preload) + 1 +
                   (plan.preload ? strlen(plan.preload) : 0);
    plan.is_hopeless = bytes > MOST_STACK_BYTES;
    plan.bytes = plan.is_hopeless ? 0 : bytes;
    return plan;
}

/* Also tells the recorder, which knows what kinds of program the agent cannot enter. */
static struct additions prepare(const char *program, char *const *environment) {
    exec_resolve();
    if (!agent_is_recording())
        return (struct additions){0};
    int saved_errno = errno;
    channel_send_text(RECORD_EXEC, program, true);
    channel_prepare_exec();
    struct additions plan = plan_additions(environment);
    if (plan.is_hopeless)
        channel_tell_of_missed_program();
    errno = saved_errno;
    return plan;
}

static char *const *add_agent(char *const *environment, const struct additions *plan, char **list) {
    if (!plan->bytes)
        return environment;
    size_t count = 0;
    for (size_t i = 0; i < plan->count; i++)
        if (!plan->needs_library || environment[i] != plan->preload)
            list[count++] = environment[i];
    if (plan->needs_library && plan->preload) {
        char *joined = (char *)(list + plan->count + NEW_ENTRIES);
        stpcpy(stpcpy(stpcpy(joined, own_preload), ":"), plan->preload + strlen(PRELOAD_PREFIX));
        list[count++] = joined;
    } else if (plan->needs_library) {
        list[count++] = own_preload;
    }
    if (plan->needs_settings)
        list[count++] = added_settings;
    list[count] = NULL;
    return list;
}

static int execute(__typeof__(execve) *const *function, const char *program, char *const *arguments,
                   char *const *environment) {
    struct additions plan = prepare(program, environment);
    char **list = alloca(plan.bytes + 1);
    return (*function)(program, arguments, add_agent(environment, &plan, list));
}

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[]) {
    return execute(&next.execve, path, arguments, environment);
}

EXPORTED int execvpe(const char *file, char *const arguments[], char *const environment[]) {
    return execute(&next.execvpe, file, arguments, environment);
}

EXPORTED int execv(const char *path, char *const arguments[]) {
    return execute(&next.execve, path, arguments, environ);
}

EXPORTED int execvp(const char *file, char *const arguments[]) {
    return execute(&next.execvpe, file, arguments, environ);
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[]) {
    struct additions plan = prepare("", environment);
    char **list = alloca(plan.bytes + 1);
    return next.fexecve(fd, arguments, add_agent(environment, &plan, list));
}

static int execute_list(__typeof__(execve) *const *function, const char *program, const char *first,
                        va_list rest, bool has_environment) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char **arguments = alloca(count * sizeof *arguments);
    for (size_t i = 0; i < count; i++)
        arguments[i] = i ? va_arg(rest, char *) : (char *)first;
    return execute(function, program, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_LIST_FORM(name, function, has_environment)                                          \
    EXPORTED int name(const char *program, const char *first, ...) {                               \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = execute_list(&next.function, program, first, rest, has_environment);          \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_LIST_FORM(execl, execve, false)
DEFINE_LIST_FORM(execle, execve, true)
DEFINE_LIST_FORM(execlp, execvpe, false)

static int spawn(__typeof__(posix_spawn) *const *function, pid_t *pid, const char *program,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const *arguments, char *const *environment) {
    struct additions plan = prepare(program, environment);
    char **list = alloca(plan.bytes + 1);
    return (*function)(pid, program, actions, attributes, arguments,
                       add_agent(environment, &plan, list));
}

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const arguments[],
                         char *const environment[]) {
    return spawn(&next.posix_spawn, pid, path, actions, attributes, arguments, environment);
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const arguments[],
                          char *const environment[]) {
    return spawn(&next.posix_spawnp, pid, file, actions, attributes, arguments, environment);
}

/* Keeps what does not fit from being written, and counts it all the same. */
static void put_text(char *script, size_t *length, const char *text, bool is_quoted) {
    for (; *text; text++) {
        const char *piece = is_quoted && *text == '\'' ? "'\\''" : (char[]){*text, '\0'};
        for (; *piece; piece++, ++*length)
            if (*length < MOST_ARGUMENT_BYTES)
                script[*length] = *piece;
    }
}

static void put_word(char *script, size_t *length, const char *word) {
    put_text(script, length, " '", false);
    put_text(script, length, word, true);
    put_text(script, length, "'", false);
}

/* system() and popen() start their shell past every hook, and `environ` cannot be lent to them
 * while other threads read it. So that shell is told to start another, with the agent. Returns NULL
 * when the command will do as it is. */
static char *wrap_command(const char *command) {
    struct additions plan = prepare(_PATH_BSHELL, environ);
    char *script = command && plan.bytes ? agent_map_private(MOST_ARGUMENT_BYTES) : NULL;
    if (!script)
        return NULL;
    size_t length = 0;
    char *const *variables = add_agent(environ, &plan, alloca(plan.bytes));
    put_text(script, &length, "export", false);
    put_word(script, &length, *find_variable(variables, PRELOAD_PREFIX));
    put_word(script, &length, *find_variable(variables, SETTINGS_PREFIX));
    put_text(script, &length, "; exec " _PATH_BSHELL " -c --", false);
    put_word(script, &length, command);
    put_text(script, &length, " sh", false);
    if (length < MOST_ARGUMENT_BYTES)
        return script;
    channel_tell_of_missed_program();
    syscall(SYS_munmap, script, MOST_ARGUMENT_BYTES);
    return NULL;
}

EXPORTED int system(const char *command) {
    char *script = wrap_command(command);
    if (!script)
        return next.system(command);
    int status = next.system(script);
    syscall(SYS_munmap, script, MOST_ARGUMENT_BYTES);
    return status;
}

EXPORTED FILE *popen(const char *command, const char *mode) {
    char *script = wrap_command(command);
    if (!script)
        return next.popen(command, mode);
    FILE *stream = next.popen(script, mode);
    syscall(SYS_munmap, script, MOST_ARGUMENT_BYTES);
    return stream;
}
