/* What surrounds every view. Those that take `body` cut their rows off its top. */
#pragma once

#include "ui/browser.h"

/* The title, the tabs, and the gravest finding. */
void header_draw(struct browser *browser, struct box *body);
/* The metric, its total, and its graph over time, about `height` rows high. */
void strip_draw(struct browser *browser, struct box *body, int height);
/* The time under a column of the graph that was drawn last. */
int64_t strip_time_at(const struct browser *browser, int x);
/* Whatever makes the query less than the whole. */
void filters_draw(struct browser *browser, struct box *body);
/* A filter in words, such as "focus main". The caller frees it. */
char *filters_describe(const struct filter *filter);

void details_draw(struct browser *browser, struct box box);
/* The keys that apply, or a message, which may reach up into `body`. */
void footer_draw(struct browser *browser, struct box body, struct box footer);
