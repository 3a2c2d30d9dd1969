#include "agent/exec.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/linking.h"

#define SETTINGS_PREFIX AGENT_VARIABLE "="
#define PRELOAD_PREFIX "LD_PRELOAD="
/* Ends the settings when both variables are the agent's own addition. */
#define ADDED_MARK "added"

enum {
    MOST_VARIABLES = 2048 /* the longer list is made on the stack, for the sake of vfork */
};

static struct {
    __typeof__(execve) *execve, *execvpe;
    __typeof__(posix_spawn) *posix_spawn, *posix_spawnp;
} next;

static const struct hook hooks[] = {
    {"posix_spawn", posix_spawn, &next.posix_spawn},
    {"posix_spawnp", posix_spawnp, &next.posix_spawnp},
    {"execvpe", execvpe, &next.execvpe},
    {"execve", execve, &next.execve},
};

static char added_settings[256], added_preload[1024];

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

void exec_remember_environment(void) {
    const char *settings = exec_find_settings();
    Dl_info self;
    if (!settings || !dladdr(__ehdr_start, &self) || strpbrk(self.dli_fname, " :"))
        return;
    bool was_added = strstr(settings, ADDED_MARK) != NULL;
    if (sizeof SETTINGS_PREFIX ADDED_MARK + strlen(settings) <= sizeof added_settings &&
        sizeof PRELOAD_PREFIX + strlen(self.dli_fname) <= sizeof added_preload) {
        stpcpy(stpcpy(stpcpy(added_settings, SETTINGS_PREFIX), settings),
               was_added ? "" : ADDED_MARK);
        stpcpy(stpcpy(added_preload, PRELOAD_PREFIX), self.dli_fname);
    }
    if (was_added) {
        remove_variable(SETTINGS_PREFIX);
        remove_variable(PRELOAD_PREFIX);
    }
}

/* Tells the recorder, which knows what kinds of program the agent cannot enter. Returns how many
 * entries a list with the agent added needs, or 0 when this one will do. */
static size_t prepare(const char *program, char *const *environment) {
    exec_resolve();
    if (!channel_is_open())
        return 0;
    int saved_errno = errno;
    channel_send_text(RECORD_EXEC, program, true);
    const char *library = added_preload + strlen(PRELOAD_PREFIX);
    bool adds = *library && !find_variable(environment, PRELOAD_PREFIX) &&
                !find_variable(environment, SETTINGS_PREFIX) &&
                syscall(SYS_faccessat, AT_FDCWD, library, R_OK) == 0;
    errno = saved_errno;
    size_t count = 0;
    while (adds && environment && environment[count])
        count++;
    return adds && count <= MOST_VARIABLES ? count + 3 : 0;
}

static char *const *add_agent(char *const *environment, char **list, size_t length) {
    if (!length)
        return environment;
    for (size_t i = 0; i < length - 3; i++)
        list[i] = environment[i];
    memcpy(list + length - 3, (char *[]){added_preload, added_settings, NULL}, 3 * sizeof *list);
    return list;
}

static int execute(__typeof__(execve) *const *function, const char *program, char *const *arguments,
                   char *const *environment) {
    size_t length = prepare(program, environment);
    char **list = alloca((length + 1) * sizeof *list);
    return (*function)(program, arguments, add_agent(environment, list, length));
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

static int spawn(__typeof__(posix_spawn) *const *function, pid_t *pid, const char *program,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const *arguments, char *const *environment) {
    size_t length = prepare(program, environment);
    char **list = alloca((length + 1) * sizeof *list);
    return (*function)(pid, program, actions, attributes, arguments,
                       add_agent(environment, list, length));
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
