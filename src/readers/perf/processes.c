#include "readers/perf/processes.h"

#include <dirent.h>
#include <string.h>

#include "base/file.h"

struct process_state {
    struct address_space *space, *space_before_exec;
    size_t running_threads;
};

static struct process_state *state_of(struct processes *processes, thread_id thread) {
    return &processes->states.items[processes->profile->tasks.threads.items[thread].process];
}

static void set_running(struct processes *processes, thread_id thread, bool is_running) {
    if (processes->running.items[thread] == is_running)
        return;
    processes->running.items[thread] = is_running;
    state_of(processes, thread)->running_threads += is_running ? 1 : (size_t)-1;
}

thread_id processes_thread(struct processes *processes, struct task_numbers task) {
    struct tasks *tasks = &processes->profile->tasks;
    /* A thread that has been reaped has no numbers left. */
    thread_id thread =
        task.pid < 0 ? 0 : tasks_thread_in(tasks, task.pid, task.tid < 0 ? task.pid : task.tid);
    vector_extend(&processes->states, tasks->processes.count);
    if (thread < processes->running.count)
        return thread;
    vector_extend(&processes->running, tasks->threads.count);
    set_running(processes, thread, true);
    if (task.pid == 0)
        tasks->processes.items[tasks->threads.items[thread].process].name =
            profile_intern(processes->profile, "swapper");
    return thread;
}

struct address_space *processes_space(struct processes *processes, thread_id thread) {
    const struct tasks *tasks = &processes->profile->tasks;
    struct process_state *state = state_of(processes, thread);
    if (!state->space)
        state->space = address_space_create(
            processes->images, tasks->processes.items[tasks->threads.items[thread].process].pid);
    return state->space;
}

static void drop_space(struct address_space **space) {
    address_space_refresh_jit_names(*space);
    address_space_free(*space);
    *space = NULL;
}

struct address_space *processes_sampled_space(struct processes *processes, thread_id thread,
                                              uint64_t address, bool is_in_kernel) {
    struct address_space *space = processes_space(processes, thread);
    struct process_state *state = state_of(processes, thread);
    if (!state->space_before_exec)
        return space;
    if (is_in_kernel)
        return address_space_contains(space, address) ? space : state->space_before_exec;
    drop_space(&state->space_before_exec);
    return space;
}

static void set_name(struct processes *processes, thread_id id, string_id name) {
    struct tasks *tasks = &processes->profile->tasks;
    struct thread *thread = &tasks->threads.items[id];
    struct process *process = &tasks->processes.items[thread->process];
    if (!id || !name)
        return;
    thread->name = name;
    if (process->pid == thread->tid)
        process->name = name;
}

static void end_process(struct processes *processes, process_id process) {
    process_id *slot = &processes->ended[processes->ended_count++ % PROCESSES_LINGERING];
    struct process_state *oldest = &processes->states.items[*slot];
    if (*slot && !oldest->running_threads) {
        drop_space(&oldest->space);
        drop_space(&oldest->space_before_exec);
    }
    *slot = process;
}

void processes_exit(struct processes *processes, struct task_numbers task) {
    thread_id thread = processes_thread(processes, task);
    bool was_running = processes->running.items[thread];
    set_running(processes, thread, false);
    if (was_running && !state_of(processes, thread)->running_threads)
        end_process(processes, processes->profile->tasks.threads.items[thread].process);
}

/* A number that an ended thread had now means another. */
static void retire_numbers(struct processes *processes, struct task_numbers task) {
    struct tasks *tasks = &processes->profile->tasks;
    thread_id known = map_get(&tasks->thread_ids, (uint64_t)task.tid);
    if (!known || known >= processes->running.count || processes->running.items[known])
        return;
    tasks_end_thread(tasks, task.tid);
    if (task.pid == task.tid)
        tasks_end_process(tasks, task.pid);
}

void processes_fork(struct processes *processes, struct task_numbers child,
                    struct task_numbers parent, bool is_new) {
    if (!is_new) {
        processes_thread(processes, child);
        return;
    }
    thread_id creator = processes_thread(processes, parent);
    retire_numbers(processes, child);
    thread_id thread = processes_thread(processes, child);
    const struct tasks *tasks = &processes->profile->tasks;
    if (!tasks->threads.items[thread].name)
        set_name(processes, thread, tasks_thread_name(tasks, creator));
    /* A process that was also read from /proc has a newer space than its parent's. */
    if (child.pid != parent.pid && thread && !state_of(processes, thread)->space)
        state_of(processes, thread)->space =
            address_space_fork(processes_space(processes, creator), child.pid);
}

void processes_name(struct processes *processes, struct task_numbers task, const char *name,
                    bool is_exec) {
    thread_id thread = processes_thread(processes, task);
    set_name(processes, thread, profile_intern(processes->profile, name));
    if (!is_exec)
        return;
    /* Another thread's exec ends the main one, and then takes its number. */
    set_running(processes, thread, true);
    struct process_state *state = state_of(processes, thread);
    address_space_free(state->space_before_exec);
    state->space_before_exec = state->space;
    state->space = NULL;
}

static void add_running_thread(struct processes *processes, struct task_numbers task) {
    char *path = memory_format("/proc/%d/task/%d/comm", task.pid, task.tid);
    struct buffer name = {0};
    if (file_read_all(path, 4096, &name, NULL) && name.size) {
        name.size--; /* the line's end */
        processes_name(processes, task, buffer_text(&name), false);
    }
    buffer_free(&name);
    free(path);
}

void processes_add_running(struct processes *processes, int32_t pid) {
    char *path = memory_format("/proc/%d/task", pid);
    DIR *folder = opendir(path);
    free(path);
    if (!folder)
        return;
    bool has_mappings = false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct task_numbers task = {pid, (int32_t)strtol(entry->d_name, NULL, 10)};
        if (task.tid <= 0)
            continue;
        add_running_thread(processes, task);
        /* The main thread can have ended before the others. */
        if (!has_mappings)
            has_mappings = address_space_read_proc(
                processes_space(processes, processes_thread(processes, task)), task.tid);
    }
    closedir(folder);
}

void processes_finish(struct processes *processes) {
    vector_each (state, &processes->states)
        address_space_refresh_jit_names(state->space);
}

void processes_free(struct processes *processes) {
    vector_each (state, &processes->states) {
        address_space_free(state->space);
        address_space_free(state->space_before_exec);
    }
    vector_free(&processes->states);
    vector_free(&processes->running);
}
