#include "capture/agent/preload.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"
#include "capture/agent/attach.h"
#include "capture/agent/programs.h"
#include "capture/options.h"

enum {
    MOST_COMMAND_BYTES = 1 << 22
};

static char *find_library(struct error *error) {
    char *path = paths_shipped("../lib/stacktop", AGENT_LIBRARY);
    if (!path)
        error_set(error, "cannot find " AGENT_LIBRARY " beside the stacktop program or in "
                         "../lib/stacktop from there. Install stacktop with \"make install\".");
    return path;
}

static char *format_settings(const struct agent_settings *settings) {
    uint64_t numbers[AGENT_SETTING_COUNT];
    memcpy(numbers, settings, sizeof numbers);
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_format(&text, "%" PRIx64 ",", numbers[i]);
    return buffer_take_text(&text);
}

static void prepend_to_list(struct recorder *recorder, const char *variable, const char *item) {
    const char *list = getenv(variable);
    char *longer = list && *list ? memory_format("%s:%s", item, list) : memory_text(item);
    recorder_set_environment(recorder, variable, longer);
    free(longer);
}

/* LD_PRELOAD is split at spaces too, and has no quoting. The search path is not. */
static bool name_library(struct recorder *recorder, char *library, struct error *error) {
    bool has_space = strchr(library, ' ');
    if (strpbrk(library, has_space ? ":;" : ":"))
        return error_set(error,
                         "the loader cannot preload %s, as it takes part of that path for a "
                         "separator. Move stacktop to a folder with no \":\" or \";\".",
                         library);
    prepend_to_list(recorder, "LD_PRELOAD", has_space ? AGENT_LIBRARY : library);
    if (has_space) {
        *strrchr(library, '/') = '\0';
        prepend_to_list(recorder, "LD_LIBRARY_PATH", library);
    }
    return true;
}

static bool refuse_program(const struct recorder *recorder, const char *obstacle,
                           struct error *error) {
    const char *refusal = recorder_cpu_refusal(recorder);
    return error_set(
        error,
        "%s cannot be profiled this way: it %s, so the agent cannot be loaded into it. "
        "Use a dynamically linked build that gains no privileges%s%s",
        recorder_program_path(recorder), obstacle, refusal ? ", or allow perf events.\n" : ".",
        refusal ? refusal : "");
}

bool preload_into_launch(struct recorder *recorder, const struct agent_settings *settings,
                         struct error *error) {
    const char *program = recorder_program_path(recorder);
    if (!program)
        return true;
    const char *obstacle = programs_find_obstacle(program);
    if (obstacle)
        return refuse_program(recorder, obstacle, error);
    char *library = find_library(error), *text = format_settings(settings);
    bool is_named = library && name_library(recorder, library, error);
    recorder_set_environment(recorder, AGENT_VARIABLE, text);
    free(text);
    free(library);
    return is_named;
}

/* Adds the command that profiles the same program from its start. */
static bool suggest_relaunch(const struct recorder *recorder, pid_t pid, struct error *error) {
    char *path = memory_format("/proc/%d/cmdline", pid);
    struct buffer words = {0}, command = {0};
    file_read_all(path, MOST_COMMAND_BYTES, &words, NULL);
    const char *first = buffer_text(&words);
    for (const char *word = first; word < first + words.size; word += strlen(word) + 1) {
        buffer_append_byte(&command, ' ');
        text_append_shell_word(&command, word);
    }
    struct error cause = *error;
    error_set(error, "cannot attach to process %d: %s.", pid, cause.message);
    if (command.size) {
        cause = *error;
        error_set(error, "%s\nTo relaunch it under the profiler: stacktop %s--heap --%s",
                  cause.message, recorder_options(recorder)->cpu ? "--cpu " : "",
                  buffer_text(&command));
    }
    buffer_free(&command);
    buffer_free(&words);
    free(path);
    return false;
}

bool preload_into_running(struct recorder *recorder, const struct agent_settings *settings,
                          findings *failures, struct error *error) {
    if (recorder_options(recorder)->command.count)
        return true;
    char *library = find_library(error);
    if (!library)
        return false;
    char *text = format_settings(settings);
    size_t count, attached_count = 0;
    const pid_t *pids = recorder_target_pids(recorder, &count);
    for (size_t i = 0; i < count; i++) {
        if (attach_load_agent(pids[i], library, text, error) ||
            suggest_relaunch(recorder, pids[i], error))
            attached_count++;
        else
            health_add(failures, "heap-rejected", SEVERITY_LOSS, 1, "%s", error->message);
    }
    free(text);
    free(library);
    return attached_count > 0;
}
