/* One capture on a phone, and the parts that it is made of. One thread drives them all: in each
 * round every part adds its questions to one script, and then hears the answers. */
#pragma once

#include "capture/android/checks.h"
#include "capture/android/config.h"
#include "capture/android/phone.h"
#include "capture/android/simpleperf_words.h"
#include "capture/android/trace_watch.h"

enum part_state {
    PART_IDLE,     /* not in this capture, not started yet, or finished */
    PART_STARTING, /* a target that began now might be missed */
    PART_RUNNING,
};

struct perfetto_part {
    enum part_state state;
    struct android_config config;
    struct phone_file trace;
    struct trace_watch watch;
    int64_t started_ns;
    int64_t ready_since_ns;                     /* by traced's word; 0 until then */
    bool has_warned_of_heap, has_warned_of_cpu; /* that nothing has come */
};

struct simpleperf_part {
    enum part_state state;
    struct simpleperf_choice choice;
    int64_t attempt, segment; /* the number of the job, and of the next recording to fetch */
    int64_t started_ns, target_pid;
    int64_t last_began_ns; /* of the segment before, on the phone's clock; 0 when there is none */
    int64_t recording_bytes, sample_count;
    bool is_overdue; /* its job had already ended a round ago */
    bool has_more;   /* another recording may be waiting */
};

struct target_part {
    struct android_target found; /* the pid is 0 while the process is absent */
    int64_t absent_since_ns;     /* 0 before it is first expected */
    bool has_exited;
};

struct program_part {
    enum part_state state;
    int64_t pid;
    struct phone_file output;
};

struct session {
    struct phone phone;
    struct recorder *recorder;
    const struct capture_options *options; /* NULL in a recovery, which has no plan either */
    struct android_probe probe;
    struct android_plan plan;
    int64_t recording_since_ns; /* 0 until every part is ready */
    bool is_stopping;
    bool is_unfinished; /* the phone is still writing, so its files must stay */

    struct perfetto_part perfetto;
    struct simpleperf_part simpleperf;
    struct target_part target;
    struct program_part program;
};

/* Each `hear` returns false for a fault that ends the capture. A part that ends by itself requests
 * the recorder's stop. `resume` takes a part over from a killed recorder, and `forget` drops the
 * notes that it made for that. */

bool perfetto_start(struct session *session, struct error *error);
void perfetto_resume(struct session *session);
void perfetto_ask(const struct session *session, struct buffer *questions);
bool perfetto_hear(struct session *session, const char *answers, struct error *error);
void perfetto_forget(struct session *session);
/* What to add to the phone's monotonic time to get the trace's. */
int64_t perfetto_clock_offset_ns(const struct session *session);

bool simpleperf_start(struct session *session, struct error *error);
void simpleperf_resume(struct session *session);
void simpleperf_ask(const struct session *session, struct buffer *questions);
bool simpleperf_hear(struct session *session, const char *answers, struct error *error);
void simpleperf_forget(struct session *session);
/* Fetches the next recording, and gives it as packets. `gap_ns` before it were not recorded. */
bool simpleperf_convert_segment(struct session *session, int64_t gap_ns, struct buffer *packets,
                                struct error *error);

/* Before the capture starts: an app that is to be launched is stopped. */
bool target_prepare_launch(struct session *session, struct error *error);
bool target_launch(struct session *session, struct error *error);
void target_ask(const struct session *session, struct buffer *questions);
void target_hear(struct session *session, const char *answers);

/* Gives the command its process, which waits for program_release(). */
bool program_start(struct session *session, struct error *error);
bool program_release(struct session *session, struct error *error);
void program_ask(const struct session *session, struct buffer *questions);
bool program_hear(struct session *session, const char *answers, struct error *error);
/* Once the capture has stopped: ends the program if that is wanted, and fetches its gmon.out. */
bool program_finish(struct session *session, struct error *error);
/* Fetches the gmon.out that a killed recorder was waiting for. */
bool program_recover(struct session *session, struct error *error);
void program_forget(struct session *session);
