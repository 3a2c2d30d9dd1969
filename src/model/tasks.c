#include "model/tasks.h"

void tasks_init(struct tasks *tasks) {
    *tasks = (struct tasks){0};
    vector_push(&tasks->processes, (struct process){.pid = -1});
    vector_push(&tasks->threads, (struct thread){.tid = -1});
}

void tasks_free(struct tasks *tasks) {
    vector_free(&tasks->processes);
    vector_free(&tasks->threads);
    map_free(&tasks->process_ids);
    map_free(&tasks->thread_ids);
}

process_id tasks_process(struct tasks *tasks, int64_t pid) {
    uint32_t *id = map_insert(&tasks->process_ids, (uint64_t)pid);
    if (!*id) {
        *id = (process_id)tasks->processes.count;
        vector_push(&tasks->processes, (struct process){.pid = pid});
    }
    return *id;
}

thread_id tasks_thread_in(struct tasks *tasks, int64_t pid, int64_t tid) {
    thread_id id = tasks_thread(tasks, tid);
    process_id process = tasks->threads.items[id].process;
    if (process && tasks->processes.items[process].pid == pid)
        return id;
    if (process) {
        tasks_end_thread(tasks, tid);
        id = tasks_thread(tasks, tid);
    }
    tasks->threads.items[id].process = tasks_process(tasks, pid);
    return id;
}

void tasks_add_main_thread(struct tasks *tasks, process_id process) {
    struct process *entry = &tasks->processes.items[process];
    if (entry->main_thread)
        return;
    int64_t pid = entry->pid;
    if (map_get(&tasks->process_ids, (uint64_t)pid) == process) {
        entry->main_thread = tasks_thread_in(tasks, pid, pid);
        return;
    }
    /* The process has ended, and its number may be another's by now. */
    entry->main_thread = (thread_id)tasks->threads.count;
    vector_push(&tasks->threads, (struct thread){pid, process});
}

void tasks_end_thread(struct tasks *tasks, int64_t tid) {
    map_remove(&tasks->thread_ids, (uint64_t)tid);
}

void tasks_end_process(struct tasks *tasks, int64_t pid) {
    map_remove(&tasks->process_ids, (uint64_t)pid);
    tasks_end_thread(tasks, pid);
}

string_id tasks_process_name(const struct tasks *tasks, process_id process) {
    const struct process *entry = &tasks->processes.items[process];
    if (entry->name || !process)
        return entry->name;
    const struct thread *main_thread =
        &tasks->threads.items[map_get(&tasks->thread_ids, (uint64_t)entry->pid)];
    return main_thread->process == process ? main_thread->name : 0;
}

string_id tasks_thread_name(const struct tasks *tasks, thread_id thread) {
    const struct thread *entry = &tasks->threads.items[thread];
    const struct process *process = &tasks->processes.items[entry->process];
    return entry->name || process->pid != entry->tid ? entry->name : process->name;
}
