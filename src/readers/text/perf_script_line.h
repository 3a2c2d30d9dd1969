/* The two kinds of line that `perf script` prints, with whichever fields it was asked for. */
#pragma once

#include "readers/text/lines.h"

/* "ADDRESS SYMBOL+OFFSET (MODULE)" */
struct script_frame {
    uint64_t address;
    struct line symbol, module; /* empty when unknown */
    bool is_inlined;
};

/* "COMMAND PID/TID [CPU] SECONDS: PERIOD EVENT: ..." */
struct script_header {
    struct line command, event, rest;
    int64_t pid, tid, time_ns; /* -1 when absent */
    uint64_t period;           /* 1 when absent */
    uint32_t cpu;              /* UINT32_MAX when absent */
    bool has_period;
};

bool script_parse_frame(struct line line, struct script_frame *frame);
/* Without a time, only a line that starts in the first column is taken for a header. */
bool script_parse_header(struct line line, struct script_header *header);
bool script_is_surely_a_frame(struct line line);
