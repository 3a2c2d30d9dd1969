/* The readers, and then the queries, reports, pictures and exports, which meet the same numbers. */
#include <string.h>

#include "analysis/graph.h"
#include "analysis/logs.h"
#include "analysis/summary.h"
#include "analysis/timeline/picture.h"
#include "base/file.h"
#include "capture/android/trace_watch.h"
#include "export/export.h"
#include "export/report.h"
#include "fuzz.h"
#include "readers/reader.h"
#include "symbols/binaries.h"

/* Each use is tried on one input in so many, which leaves most of the time to the readers. */
static bool is_turn(struct fuzz_input *input, uint64_t one_in) {
    return fuzz_roll(&input->dice, one_in) == 0 || input->is_thorough;
}

static int64_t roll_time(uint64_t *dice, const struct profile *profile) {
    return (int64_t)fuzz_roll(dice, (uint64_t)MAX(profile_duration_ns(profile), 0) + 1);
}

static struct query roll_query(uint64_t *dice, const struct profile *profile) {
    struct query query = {
        .grouping = fuzz_roll(dice, 2) ? GROUP_FUNCTION : fuzz_roll(dice, GROUP_COUNT),
        .normalising = fuzz_roll(dice, NORMALISE_DURATION + 1),
        .no_inline = fuzz_roll(dice, 2),
        .fold_recursion = fuzz_roll(dice, 2),
        .fold_templates = fuzz_roll(dice, 2),
        .show_interpreter = fuzz_roll(dice, 2),
        .skip_allocator = fuzz_roll(dice, 2),
    };
    if (profile->metrics.count)
        query_set_metric(&query,
                         profile->metrics.items[fuzz_roll(dice, profile->metrics.count)].name);
    if (!fuzz_roll(dice, 4)) {
        int64_t one_ns = roll_time(dice, profile), other_ns = roll_time(dice, profile);
        query.from_ns = MIN(one_ns, other_ns);
        query.to_ns = MAX(one_ns, other_ns);
        query.has_end = true;
    }
    vector_text *tasks = fuzz_roll(dice, 2) ? &query.processes : &query.threads;
    if (!fuzz_roll(dice, 8))
        vector_push(tasks, memory_text("10"));
    if (!fuzz_roll(dice, 8))
        query_add_filter(&query, fuzz_roll(dice, FILTER_FOLD_LIBRARY + 1), "a", NULL);
    if (!fuzz_roll(dice, 8))
        query_set_slice_key(&query, "subject");
    return query;
}

static void write_reports(struct fuzz_input *input, struct session *session,
                          const struct query *query, FILE *out) {
    static const char *const views[] = {"top",     "tree",     "bottom-up", "flame",
                                        "callers", "growth",   "modules",   "slices",
                                        "threads", "counters", "logs"};
    struct report_request request = {session_analysis(session),
                                     query,
                                     fuzz_roll(&input->dice, TABLE_CSV + 1),
                                     .limit = (int64_t)fuzz_roll(&input->dice, 20),
                                     .width = (int)fuzz_roll(&input->dice, 120),
                                     .log_filter = &(struct log_filter){0}};
    struct error error;
    if (is_turn(input, 4))
        report_info(&request, out, &error);
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        const struct report_view *view = report_find(views[i], &error);
        if ((view->compares || !session_before_path(session)) && is_turn(input, 8))
            view->write(&request, out, &error);
    }
    for (size_t i = 0; export_at(i); i++)
        if (is_turn(input, 16))
            export_at(i)->write(&(struct export_request){session, query}, out, &error);
    if (is_turn(input, 8))
        graph_free(graph_run(request.analysis, query, 1 + fuzz_roll(&input->dice, 100)));
}

/* Opens what is folded, moves the cursor and zooms, as a user would. */
static void browse_timeline(uint64_t *dice, struct analysis *analysis, const struct query *query) {
    struct picture_question question = {.cursor = {ROW_NONE}, .columns = 24, .lines = 16};
    struct error error;
    for (int step = 0; step < 4; step++) {
        struct picture *picture = picture_run(analysis, query, &question, &error);
        if (!picture)
            return;
        vector_each (row, &picture->rows)
            if (row->is_folded && question.fold_count < MOST_FOLDS)
                question.folds[question.fold_count++] = (struct fold){row->key};
        if (picture->rows.count)
            question.cursor = picture->rows.items[fuzz_roll(dice, picture->rows.count)].key;
        question.span_ns = picture->duration_ns >> fuzz_roll(dice, 4) * 3;
        question.cursor_ns = (int64_t)fuzz_roll(dice, (uint64_t)picture->duration_ns + 1);
        question.start_ns = question.cursor_ns - question.span_ns / 2;
        picture_free(picture);
    }
    picture_find(analysis, query, "a", question.cursor_ns, fuzz_roll(dice, 2) ? 1 : -1,
                 &(struct picture_match){0}, &error);
}

static void load_and_use(struct fuzz_input *input) {
    struct load_options options = {0};
    if (input->target->format == &gmon_format)
        vector_push(&options.symbol_paths, "program");
    const char *path = fuzz_write(input, "input");
    struct error error;
    struct session *session =
        session_open(path, fuzz_roll(&input->dice, 16) ? NULL : path, &options, &error);
    if (session && session_load(session, &error)) {
        FILE *out = memory_check(fopen("/dev/null", "we"));
        struct analysis *analysis = session_analysis(session);
        for (int left = input->is_thorough ? 4 : 1; left; left--) {
            struct query query = roll_query(&input->dice, analysis_profile(analysis));
            write_reports(input, session, &query, out);
            if (!session_before_path(session) && is_turn(input, 4))
                browse_timeline(&input->dice, analysis, &query);
            query_free(&query);
        }
        fclose(out);
    }
    session_close(session);
    vector_free(&options.symbol_paths);
}

static bool go_on(void *owner, uint64_t done_bytes, uint64_t total_bytes) {
    return true;
}

/* Feeds the input as a live capture would, with queries between its pieces, and returns its
 * totals as text for the caller to free. */
static char *read_in_pieces(struct fuzz_input *input, size_t piece_bytes) {
    struct read_context context = {profile_create(), "-", binaries_create(), .pause = go_on};
    struct reader *reader = reader_open(&context, -1);
    struct analysis *analysis = analysis_create(context.profile, NULL);
    struct query query = {0};
    struct error error;
    bool is_read = true;
    for (size_t at = 0; is_read && at < input->size; at += piece_bytes) {
        is_read =
            reader_feed(reader, input->bytes + at, MIN(piece_bytes, input->size - at), &error) &&
            (at < input->size / 4 || reader_idle(reader, &error));
        if (is_read && at && context.profile->format == input->target->format->name) {
            tree_free(analysis_tree(analysis, &query, &error));
            browse_timeline(&input->dice, analysis, &query);
        }
    }
    struct buffer totals = {0};
    if (is_read && reader_finish(reader, &error)) {
        struct summary *summary = summary_run(analysis, &query);
        uint64_t sum = 0; /* because metrics are listed as they appear */
        for (size_t i = 0; i < summary->metrics.count; i++)
            sum += (uint64_t)summary->metrics.items[i].total;
        buffer_format(&totals, "%s total %ju, %jd slices, %jd switches", summary->format,
                      (uintmax_t)sum, (intmax_t)summary->slices, (intmax_t)summary->sched_switches);
        summary_free(summary);
    }
    analysis_free(analysis);
    reader_close(reader);
    binaries_free(context.binaries);
    profile_free(context.profile);
    return buffer_take_text(&totals);
}

/* A short start can look like another format, or like none, so only equal formats compare. */
static void check_cuts_change_nothing(struct fuzz_input *input) {
    char *whole = read_in_pieces(input, input->size);
    char *cut = read_in_pieces(input, input->size / (2 + fuzz_roll(&input->dice, 5)) + 1);
    if (strncmp(whole, cut, strcspn(whole, " ") + 1) == 0 && strcmp(whole, cut) != 0) {
        fprintf(stderr, "read whole: %s\nread in pieces: %s\n", whole, cut);
        abort();
    }
    free(whole);
    free(cut);
}

void fuzz_profile(struct fuzz_input *input) {
    const struct format *format = input->target->format;
    size_t head_bytes = MIN(input->size, FORMAT_HEAD_BYTES);
    if (format &&
        (!head_bytes || !format->recognise(input->bytes, head_bytes, head_bytes == input->size)))
        return;
    load_and_use(input);
    if (format && format->feed && is_turn(input, 16))
        check_cuts_change_nothing(input);
    if (format == &perfetto_format && is_turn(input, 8)) {
        struct trace_watch watch = {0};
        size_t cut = fuzz_roll(&input->dice, input->size);
        trace_watch_feed(&watch, input->bytes, cut);
        trace_watch_feed(&watch, input->bytes + cut, input->size - cut);
        trace_watch_free(&watch);
    }
}
