/* The keys that every view shares. Their target is the browser. */
#pragma once

#include "ui/browser.h"

extern const struct action_table general_actions, choosing_actions, shaping_actions, range_actions,
    sharing_actions;
/* In the order in which they are tried and hinted at. Ends in NULL. */
extern const struct action_table *const shared_actions[];

/* Ends the range at the dump that is nearest to a time, or takes a tenth of the capture there. */
void range_go_to(struct browser *browser, int64_t time_ns);

/* Asks for one more place to find names and sources in. */
void actions_ask_symbols(struct browser *browser);
/* For a view's own table, whose target is its state. */
void actions_show_callers(void *state, int which);
