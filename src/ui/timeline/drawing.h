/* Draws a picture of the timeline. */
#pragma once

#include "analysis/timeline/picture.h"
#include "ui/browser.h"

struct timeline_boxes {
    struct box axis, labels, cells, details;
};

struct timeline_boxes timeline_lay_out(struct box box);
void timeline_draw(struct browser *browser, const struct picture *picture,
                   const struct timeline_boxes *boxes);

/* Seconds since the start, with as many decimals as `step_ns` needs. */
struct time_text {
    char text[32];
};

struct time_text timeline_time_text(int64_t time_ns, int64_t step_ns);
style timeline_priority_style(int priority);
