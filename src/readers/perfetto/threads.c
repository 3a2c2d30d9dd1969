#include "readers/perfetto/threads.h"

enum {
    MOST_EARLIER_LIVES = 8 /* that a late event is sought in */
};

static thread_id start_next_life(struct threads *threads, thread_id ended) {
    struct tasks *tasks = &threads->profile->tasks;
    struct thread old = tasks->threads.items[ended];
    struct process *process = &tasks->processes.items[old.process];
    if (process->pid == old.tid) {
        process->name = tasks_process_name(tasks, old.process);
        tasks_end_process(tasks, old.tid);
    }
    tasks_end_thread(tasks, old.tid);
    thread_id thread = tasks_thread(tasks, old.tid);
    threads_life(threads, thread)->previous = ended;
    return thread;
}

thread_id threads_find(struct threads *threads, int64_t tid, int64_t time_ns) {
    if (!tid)
        return 0;
    thread_id thread = tasks_thread(&threads->profile->tasks, tid);
    const struct thread_life *life = threads_life(threads, thread);
    if (life->has_ended && time_ns > life->ended_ns)
        return start_next_life(threads, thread);
    for (int step = 0; life->previous && step < MOST_EARLIER_LIVES; step++) {
        const struct thread_life *earlier = &threads->lives.items[life->previous];
        if (time_ns > earlier->ended_ns)
            break;
        thread = life->previous;
        life = earlier;
    }
    return thread;
}

thread_id threads_find_in(struct threads *threads, int64_t pid, int64_t tid, int64_t time_ns) {
    struct tasks *tasks = &threads->profile->tasks;
    thread_id thread = threads_find(threads, tid, time_ns);
    bool is_earlier_life = thread != tasks_thread(tasks, tid);
    return is_earlier_life && tasks->threads.items[thread].process
               ? thread
               : tasks_thread_in(tasks, pid, tid);
}

thread_id threads_find_private(struct threads *threads, int32_t pid, int64_t tid) {
    struct tasks *tasks = &threads->profile->tasks;
    uint32_t *thread = map_insert(&threads->private_ids, map_pair((uint32_t)pid, (uint32_t)tid));
    if (!*thread) {
        *thread = (thread_id)tasks->threads.count;
        vector_push(&tasks->threads, (struct thread){tid, tasks_process(tasks, pid)});
    }
    return *thread;
}

void threads_name(struct threads *threads, thread_id thread, string_id name, int64_t time_ns) {
    struct thread_life *life = threads_life(threads, thread);
    if (thread && name && time_ns >= life->named_ns) {
        life->named_ns = time_ns;
        threads->profile->tasks.threads.items[thread].name = name;
    }
}

void threads_name_process(struct threads *threads, thread_id thread, string_id name,
                          int64_t time_ns) {
    struct tasks *tasks = &threads->profile->tasks;
    struct thread_life *life = threads_life(threads, thread);
    const struct thread *entry = &tasks->threads.items[thread];
    if (!name || time_ns < life->listed_ns)
        return;
    life->listed_ns = time_ns;
    tasks->processes.items[entry->process].name = time_ns < life->renamed_ns ? entry->name : name;
}

void threads_rename(struct threads *threads, thread_id thread, string_id name, int64_t time_ns) {
    struct thread_life *life = threads_life(threads, thread);
    if (!thread || !name || time_ns < life->renamed_ns)
        return;
    threads_name(threads, thread, name, time_ns);
    life->renamed_ns = time_ns;
    struct tasks *tasks = &threads->profile->tasks;
    if (life->listed_ns && life->listed_ns < time_ns)
        tasks->processes.items[tasks->threads.items[thread].process].name = name;
}

void threads_place(struct threads *threads, thread_id thread, int64_t pid) {
    struct tasks *tasks = &threads->profile->tasks;
    if (thread && pid > 0 && !tasks->threads.items[thread].process)
        tasks->threads.items[thread].process = tasks_process(tasks, pid);
}

void threads_place_beside(struct threads *threads, thread_id thread, thread_id creator) {
    struct thread *known = threads->profile->tasks.threads.items;
    threads_life(threads, thread)->creator = creator;
    if (thread && !known[thread].process)
        known[thread].process = known[creator].process;
}

void threads_end(struct threads *threads, thread_id thread, int64_t time_ns) {
    struct thread_life *life = threads_life(threads, thread);
    life->has_ended = true;
    life->ended_ns = time_ns;
}

void threads_release(struct threads *threads, int64_t tid, int64_t time_ns) {
    thread_id thread = tasks_thread(&threads->profile->tasks, tid);
    const struct thread_life *life = threads_life(threads, thread);
    if (!life->has_ended && !life->previous)
        threads_end(threads, thread, time_ns);
}

void threads_reclaim(struct threads *threads, int64_t tid, int64_t time_ns) {
    thread_id thread = threads_find(threads, tid, time_ns);
    const struct thread_life *life = threads_life(threads, thread);
    if (life->states && life->named_ns < time_ns) /* every switch and waking names its thread */
        threads_end(threads, thread, time_ns - 1);
}

struct stream *threads_states(struct threads *threads, thread_id thread) {
    struct thread_life *life = threads_life(threads, thread);
    if (!life->states)
        life->states =
            tracks_find(threads->tracks, (struct track_key){STREAM_THREAD_STATE, .thread = thread});
    return life->states;
}

struct stream *threads_slices(struct threads *threads, thread_id thread) {
    struct thread_life *life = threads_life(threads, thread);
    if (!life->slices)
        life->slices =
            tracks_find(threads->tracks, (struct track_key){STREAM_SLICES, .thread = thread});
    return life->slices;
}

void threads_finish(struct threads *threads) {
    for (thread_id thread = 1; thread < threads->lives.count; thread++)
        threads_place_beside(threads, thread, threads->lives.items[thread].creator);
}

void threads_free(struct threads *threads) {
    vector_free(&threads->lives);
    map_free(&threads->private_ids);
}
