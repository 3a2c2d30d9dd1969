/* What the user chose last time. It is a convenience: a file that cannot be read or written only
 * means that the pickers start from their defaults. */
#pragma once

#include "base/json.h"
#include "capture/options.h"

struct habits {
    cJSON *root;
};

void habits_load(struct habits *habits);
void habits_free(struct habits *habits);

/* Each is empty when there is none. */
const char *habits_device(const struct habits *habits);
const char *habits_target(const struct habits *habits);
const char *habits_command(const struct habits *habits);
/* Appends the tcp: and ssh: devices that were used, which nothing can discover. */
void habits_addresses(const struct habits *habits, vector_text *ids);
/* Phones and Linux hosts each have their own. */
void habits_apply_options(const struct habits *habits, bool is_android,
                          struct capture_options *options);

/* These save at once. `target` is the name that its row had. */
void habits_note_capture(struct habits *habits, const struct capture_options *options,
                         bool is_android, const char *target);
void habits_note_address(struct habits *habits, const char *id, bool is_kept);

/* Whether an option is one that the form shows and that is remembered. */
static inline bool habits_cover(const struct option_row *row) {
    return capture_field_of(row)->section >= SECTION_GENERAL;
}
