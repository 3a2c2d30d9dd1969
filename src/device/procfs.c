/* Processes as Linux's /proc shows them, on this machine or through a device's shell. */
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "device/host.h"
#include "device/private.h"
#include "device/process_stat.h"

enum {
    MOST_COMMAND_BYTES = 4096
};

/* Gives the process the kernel's short name. Refuses kernel threads and what has ended. */
static bool parse_process(const char *line, int64_t page_bytes, struct device_process *process) {
    struct process_stat parsed;
    if (!process_stat_parse(line, &parsed) || parsed.has_ended || parsed.is_kernel_thread)
        return false;
    *process = (struct device_process){
        .pid = parsed.pid,
        .uid = -1,
        .name = memory_text_sized(parsed.name, parsed.name_length),
        .resident_bytes = wrapping_multiply(parsed.resident_pages, page_bytes),
        .cpu_time_ns = parsed.cpu_time_ns,
    };
    return true;
}

/* `words` are `size` bytes with NULs between them. The kernel cuts a name to 15 bytes, and the
 * first word often has the rest. */
static void set_command(struct device_process *process, const char *words, size_t size) {
    while (size && !words[size - 1])
        size--;
    free(process->command);
    process->command = size ? memory_text_sized(words, size) : memory_text(process->name);
    const char *program = text_base_name(process->command);
    if (strlen(process->name) == 15 && strstr(program, process->name)) {
        free(process->name);
        process->name = memory_text(program);
    }
    for (size_t i = 0; i < size; i++)
        if (!process->command[i])
            process->command[i] = ' ';
}

/* Returns the size, or -1 with errno set. */
static ssize_t read_entry(int folder, const char *name, char *text, size_t capacity) {
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    ssize_t size = MAX(file_read_at(fd, text, capacity - 1, 0), 0);
    text[size] = '\0';
    close(fd);
    return size;
}

static void add_local(device_processes *processes, int folder, bool has_perf_events) {
    char text[MOST_COMMAND_BYTES];
    struct device_process process;
    struct stat status;
    if (fstat(folder, &status) != 0 || read_entry(folder, "stat", text, sizeof text) <= 0 ||
        !parse_process(text, sysconf(_SC_PAGESIZE), &process))
        return;
    process.uid = status.st_uid;
    ssize_t size = read_entry(folder, "cmdline", text, sizeof text);
    set_command(&process, text, (size_t)MAX(size, 0));
    /* The kernel guards a process's map with the same test as its perf events. */
    if (read_entry(folder, "maps", text, 1) < 0) {
        process.verdict = DEVICE_CANNOT_PROFILE;
        process.reason = memory_text(process.uid == geteuid() ? "forbids tracing" : "needs root");
    } else if (!has_perf_events) {
        process.verdict = DEVICE_MAY_PROFILE;
        process.reason = memory_text("no perf events");
    }
    vector_push(processes, process);
}

void procfs_list_local(device_processes *processes) {
    DIR *proc = opendir("/proc");
    if (!proc)
        return;
    bool has_perf_events = host_allows(HOST_OWN_PROCESSES);
    for (struct dirent *entry; (entry = readdir(proc));) {
        long pid = strtol(entry->d_name, NULL, 10);
        int folder = pid > 0 && pid != getpid()
                         ? openat(dirfd(proc), entry->d_name, O_PATH | O_DIRECTORY | O_CLOEXEC)
                         : -1;
        if (folder >= 0) {
            add_local(processes, folder, has_perf_events);
            close(folder);
        }
    }
    closedir(proc);
}

/* Three programs in all, not three for each process. Entries that vanish meanwhile are no error. */
static const char remote_script[] = "cd /proc || exit; getconf PAGESIZE; cat [0-9]*/stat; "
                                    "stat -c 'owner %n %u' [0-9]*; head -c 4096 [0-9]*/cmdline";

static struct device_process *find_pid(device_processes *processes, const struct map *indexes,
                                       const char *text) {
    uint32_t found = map_get(indexes, strtoull(text, NULL, 10));
    return found ? &processes->items[found - 1] : NULL;
}

/* `head` puts "==> PID/cmdline <==" on a line before each file. */
static void parse_commands(device_processes *processes, const struct map *indexes, char *next,
                           char *end) {
    static const char mark[] = "\n==> ";
    while (next) {
        struct device_process *process = find_pid(processes, indexes, next + strlen(mark));
        char *words = memchr(next + 1, '\n', end - next - 1);
        next = words ? memmem(words, end - words, mark, strlen(mark)) : NULL;
        if (process && words && next != words)
            set_command(process, words + 1, (next ? next : end) - words - 1);
    }
}

bool procfs_list_remote(struct device *device, device_processes *processes, struct error *error) {
    struct device_result result;
    if (!device_run(device, &(struct device_command){.script = remote_script}, &result, error))
        return false;
    char *text = buffer_text(&result.output), *commands = strstr(text, "\n==> ");
    char *end = text + result.output.size;
    if (commands)
        *commands = '\0';
    int64_t page_bytes = 4096;
    struct map indexes = {0};
    for (char *line; (line = strsep(&text, "\n"));) {
        struct device_process process, *owned;
        if (parse_process(line, page_bytes, &process)) {
            set_command(&process, "", 0);
            vector_push(processes, process);
            map_put(&indexes, (uint32_t)process.pid, processes->count);
        } else if (text_starts_with(line, "owner ")) {
            if ((owned = find_pid(processes, &indexes, line + strlen("owner "))))
                owned->uid = strtoll(strrchr(line, ' '), NULL, 10);
        } else if (*line && !line[strspn(line, "0123456789")]) {
            page_bytes = strtoll(line, NULL, 10);
        }
    }
    parse_commands(processes, &indexes, commands, end);
    map_free(&indexes);
    bool is_listed =
        processes->count || device_report_failure(device, &result.errors, result.status, error);
    device_result_free(&result);
    return is_listed;
}
