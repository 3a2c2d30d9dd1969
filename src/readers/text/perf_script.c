/* The text of `perf script`, and of simpleperf's report_sample.py: for each sample a header, and
 * then its frames from the leaf up. */
#include <string.h>

#include "base/text.h"
#include "readers/perf/tally.h"
#include "readers/text/perf_script_line.h"

struct script {
    struct lines lines;
    struct profile *profile;
    struct tally tally;
    struct map event_ids;
    /* Most frame lines repeat, and then cost one look-up. */
    struct pool frame_lines;
    vector_u32 line_frames;

    bool is_in_sample;
    size_t event;
    struct sample sample;
    uint64_t period;
    uint32_t cpu;
    frame_id header_frame; /* where a sample has no call chain */
    vector_u32 frames;
};

static string_id intern(struct script *script, struct line text) {
    return pool_intern(&script->profile->strings, text.text, text.length);
}

static frame_id frame_for(struct script *script, const struct script_frame *parsed) {
    struct profile *profile = script->profile;
    /* A named frame needs no address, and without one the frames of a function are one. */
    struct frame frame = {parsed->symbol.length ? 0 : parsed->address,
                          .given.name = intern(script, parsed->symbol)};
    string_id path = intern(script, parsed->module);
    const char *text = profile_text(profile, path);
    if (path)
        frame.module = stacks_module(&profile->stacks, &profile->strings, path, 0);
    if (text_starts_with(text, "[kernel") || text_ends_with(text, "vmlinux") ||
        text_ends_with(text, ".ko"))
        frame.flags = FRAME_KERNEL;
    else if (parsed->is_inlined)
        frame.flags = FRAME_INLINED;
    else if (line_looks_like_java(parsed->symbol))
        frame.flags = FRAME_JAVA;
    return stacks_frame(&profile->stacks, &frame);
}

static void end_sample(struct script *script) {
    if (!script->is_in_sample)
        return;
    if (!script->frames.count && script->header_frame)
        vector_push(&script->frames, script->header_frame);
    while (script->frames.count)
        script->sample.callsite = stacks_callsite(&script->profile->stacks, script->sample.callsite,
                                                  script->frames.items[--script->frames.count]);
    tally_add(&script->tally, script->event, script->sample, script->period, script->cpu);
    script->is_in_sample = false;
}

/* Returns false past the limit on events. */
static bool choose_event(struct script *script, const struct script_header *header) {
    static const char *const spellings[][2] = {{"cycles", "cpu-cycles"},
                                               {"branches", "branch-instructions"},
                                               {"faults", "page-faults"},
                                               {"", "events"}};
    struct tally *tally = &script->tally;
    string_id name = intern(script, header->event);
    script->event = map_get(&script->event_ids, name);
    if (script->event--)
        return true;
    if (tally->events.count == TALLY_MOST_EVENTS)
        return false;
    script->event = tally->events.count;
    struct tally_event event = {.is_untimed = header->time_ns < 0};
    const char *text = profile_text(script->profile, name);
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strcspn(text, ":") == strlen(spellings[i][0]) &&
            text_starts_with(text, spellings[i][0]))
            event.name = profile_intern(script->profile, spellings[i][1]);
    /* With no periods, the metric is a count of samples and must not pass for cycles or time. */
    if (!header->has_period && *text && !strchr(text, '_')) {
        char *counted = memory_format("samples-of-%.*s", (int)strcspn(text, ":"), text);
        event.name = profile_intern(script->profile, counted);
        free(counted);
    }
    vector_push(&tally->events, event);
    tally_name_event(tally, script->event, text);
    map_put(&script->event_ids, name, (uint32_t)tally->events.count);
    return true;
}

static thread_id thread_for(struct script *script, const struct script_header *header) {
    struct tasks *tasks = &script->profile->tasks;
    if (header->tid < 0)
        return 0;
    thread_id thread = header->pid < 0 ? tasks_thread(tasks, header->tid)
                                       : tasks_thread_in(tasks, header->pid, header->tid);
    tasks->threads.items[thread].name = intern(script, header->command);
    return thread;
}

static bool start_sample(struct script *script, const struct script_header *header) {
    end_sample(script);
    /* What --show-task-events and its like add is no sample. */
    if (line_starts_with(header->rest, "PERF_RECORD_") ||
        line_starts_with(header->event, "PERF_RECORD_"))
        return true;
    if (!choose_event(script, header))
        return false;
    struct script_frame frame;
    script->header_frame = script_parse_frame(header->rest, &frame) ? frame_for(script, &frame) : 0;
    script->sample = (struct sample){MAX(header->time_ns, 0), thread_for(script, header)};
    script->period = header->period;
    script->cpu = header->cpu;
    script->is_in_sample = true;
    return true;
}

/* The line that -F +srcline puts under a frame: "file.c:12", "??:0" or "module[address]". */
static bool is_source_line(struct line line) {
    struct line word = line_trimmed(line);
    word = line_take_first_word(&word);
    const char *colon = memrchr(word.text, ':', word.length);
    return line_ends_with(word, "]") ||
           (colon &&
            line_to_number((struct line){colon + 1, (size_t)(word.text + word.length - colon - 1)},
                           10, &(uint64_t){0}));
}

static bool take_line(void *context, struct line line) {
    struct script *script = context;
    if (!line.length || line.text[0] == '#')
        return true;
    struct script_header header;
    /* perf starts each frame with a tab, and pads a command with spaces. */
    if (line.text[0] != '\t' && script_parse_header(line, &header))
        return start_sample(script, &header);
    if (!script->is_in_sample)
        return false;
    string_id id = pool_intern(&script->frame_lines, line.text, line.length);
    vector_extend(&script->line_frames, (size_t)id + 1);
    struct script_frame frame;
    if (!script->line_frames.items[id] && script_parse_frame(line, &frame))
        script->line_frames.items[id] = frame_for(script, &frame);
    if (script->line_frames.items[id])
        vector_push(&script->frames, script->line_frames.items[id]);
    else if (script_parse_header(line_trimmed(line), &header) && header.time_ns >= 0)
        return start_sample(script, &header);
    else if (!line_is_blank_at(line, 0))
        end_sample(script); /* perhaps a damaged header, whose frames must not join this stack */
    return script->line_frames.items[id] || (script->is_in_sample && is_source_line(line));
}

struct evidence {
    bool follows_header, is_script;
};

static bool weigh(void *context, struct line line) {
    struct evidence *evidence = context;
    struct script_header header;
    if (!line.length || line.text[0] == '#')
        return true;
    if (script_parse_header(line, &header)) {
        evidence->follows_header = true;
        evidence->is_script |= header.time_ns >= 0 &&
                               (header.event.length || script_is_surely_a_frame(header.rest)) &&
                               !memchr(header.command.text, ';', header.command.length);
    } else {
        struct script_frame frame;
        evidence->is_script |=
            evidence->follows_header && script_parse_frame(line, &frame) &&
            (line_is_blank_at(line, 0) ? frame.module.length || frame.address > 0xfff
                                       : frame.module.length && script_is_surely_a_frame(line));
        evidence->follows_header = false;
    }
    return true;
}

static bool recognise(const uint8_t *head, size_t size, bool is_all) {
    struct evidence evidence = {0};
    return lines_preview(head, size, is_all, weigh, &evidence) && evidence.is_script;
}

static void *open_script(const struct read_context *context) {
    struct script *script = memory_zeroed(1, sizeof *script);
    script->profile = script->tally.profile = context->profile;
    script->lines = (struct lines){take_line, script, context->profile,
                                   "a sample's header or one of its frames"};
    return script;
}

static bool feed(void *context, const uint8_t *bytes, size_t size, struct error *error) {
    struct script *script = context;
    bool is_fed = lines_feed(&script->lines, bytes, size, error);
    tally_choose_main(&script->tally);
    return is_fed;
}

static bool finish(void *context, struct error *error) {
    struct script *script = context;
    lines_finish(&script->lines);
    end_sample(script);
    tally_finish(&script->tally);
    return !tally_is_empty(&script->tally) ||
           error_set(error, "it looks like the text of perf script, but has no samples");
}

static void close_script(void *context) {
    struct script *script = context;
    lines_free(&script->lines);
    tally_free(&script->tally);
    map_free(&script->event_ids);
    pool_free(&script->frame_lines);
    vector_free(&script->line_frames);
    vector_free(&script->frames);
    free(script);
}

const struct format perf_script_format = {"perf-script", recognise, open_script,
                                          feed,          finish,    close_script};
