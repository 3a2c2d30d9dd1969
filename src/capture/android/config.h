/* The Perfetto config of a capture: one message, sent in binary and printed as text. */
#pragma once

#include "base/buffer.h"
#include "capture/android/plan.h"

/* What Perfetto's own launchers allow its sources. */
enum {
    ANDROID_SLOWEST_START_SECONDS = 30
};

struct android_config {
    struct buffer binary; /* empty for a user's own text config, which only a phone can parse */
    struct buffer text;
    int64_t duration_ns, size_limit_bytes; /* 0 when a user's own config has none */
};

/* Fails only when a user's own config cannot be read. */
bool android_config_make(struct android_config *config, const struct android_plan *plan,
                         struct error *error);
void android_config_free(struct android_config *config);

/* Whether linux.perf can sample this event. NULL is the default one. */
bool android_config_has_event(const char *event);
