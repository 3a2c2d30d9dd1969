/* What a phone can capture, found out before anything is started or changed. Each refusal names
 * the cause and the cure. */
#pragma once

#include "capture/android/plan.h"
#include "device/device.h"

/* What was learnt by looking at a phone. */
struct android_probe {
    struct android_traits traits;
    int64_t uid;
    bool has_perfetto, is_traced_running;
    bool can_start_traced;  /* by setting persist.traced.enable */
    const char *simpleperf; /* the program to run */
};

bool android_probe(struct device *device, struct android_probe *probe, struct error *error);
/* For the options form, and capture_options_check_platform(). It serves any device. */
struct capture_platform android_platform(const struct device_description *description);

/* A target that was found. A command, or an app that will be launched, has no pid yet. */
struct android_target {
    int64_t pid, uid;
    char *package;        /* NULL unless it belongs to an app */
    bool has_other_parts; /* processes named PACKAGE:PART are running too */
};

/* Makes the plan, and refuses one that would record nothing. Whatever it returns, the caller frees
 * the plan and `target->package`. */
bool android_check(struct device *device, const struct android_probe *probe,
                   const struct capture_options *options, bool is_live, struct android_plan *plan,
                   struct android_target *target, struct error *error);

struct android_ability {
    const char *name; /* "cpu", "heap", "system", ... */
    bool is_available;
    struct error detail; /* how it is captured; or why it cannot be, and the fix */
};

enum {
    ANDROID_ABILITY_COUNT = 7
};

/* One row for each kind of capture, whatever its target. */
bool android_list_abilities(struct device *device,
                            struct android_ability abilities[ANDROID_ABILITY_COUNT],
                            struct error *error);
