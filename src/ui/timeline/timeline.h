/* What the Timeline offers to other views. */
#pragma once

#include "analysis/timeline/picture.h"
#include "ui/browser.h"

/* Brings the Timeline to the front, on that row and around that span. */
void timeline_show(struct browser *browser, struct picture_match place);
/* Makes the query keep only the thread, or with no tid the process; or all again if it does. */
void timeline_toggle_task(struct browser *browser, int64_t pid, int64_t tid);
