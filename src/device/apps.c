/* Installed apps, and Android's rule for what can be profiled. */
#include <string.h>

#include "base/text.h"
#include "device/private.h"

enum {
    API_PROFILEABLE = 29,    /* the manifest tag exists */
    API_TELLS_APP_TYPE = 31, /* simpleperf_app_runner reports it */
    UIDS_PER_USER = 100000,
    FIRST_APP_UID = 10000,
};

/* With a work profile or Samsung's Secure Folder, pm can refuse to list the apps of all users. */
#define LIST_SCRIPT                                                                                \
    "apps=$(pm list packages -U); case $apps in *package:*) ;; "                                   \
    "*) apps=$(pm list packages -U --user \"$(am get-current-user)\");; esac; echo \"$apps\"; "    \
    "dumpsys package packages | grep -E '^ *(Package \\[|flags=|Hidden sys)'"
/* One process for each app, several at a time. */
#define TYPES_SCRIPT                                                                               \
    "; n=0; for app in $apps; do [ \"${app%%:*}\" = package ] || continue; app=${app#*:}; "        \
    "echo \"type:$app $(simpleperf_app_runner \"$app\" --show-app-type)\" & "                      \
    "[ $((n += 1)) -lt 8 ] || { wait; n=0; }; done; wait"

static bool allows_everything(const struct device_description *description) {
    return description->is_debuggable || description->uid == 0;
}

static int compare_packages(const void *a, const void *b) {
    return strcmp(((const struct device_app *)a)->package, ((const struct device_app *)b)->package);
}

/* `name` ends at the first of the characters in `stops`. */
static struct device_app *find_app(const device_apps *apps, const char *name, const char *stops) {
    struct device_app key = {memory_text_sized(name, strcspn(name, stops))};
    struct device_app *app =
        apps->count ? bsearch(&key, apps->items, apps->count, sizeof key, compare_packages) : NULL;
    free(key.package);
    return app;
}

static void set_verdict(struct device_app *app, enum device_verdict verdict) {
    app->verdict = verdict;
    app->reason = verdict == DEVICE_CANNOT_PROFILE ? "not profileable"
                  : verdict == DEVICE_MAY_PROFILE  ? "only if profileable"
                                                   : NULL;
}

/* "package:NAME uid:NUMBER" */
static void add_app(device_apps *apps, const char *text, int api_level) {
    const char *uid = strstr(text, " uid:");
    struct device_app app = {memory_text_sized(text, strcspn(text, " \r")),
                             .uid = uid ? strtoll(uid + strlen(" uid:"), NULL, 10) : -1};
    set_verdict(&app, api_level < API_PROFILEABLE ? DEVICE_CANNOT_PROFILE : DEVICE_MAY_PROFILE);
    vector_push(apps, app);
}

static void read_flags(device_apps *apps, const vector_text *lines) {
    struct device_app *app = NULL;
    vector_each (line, lines) {
        /* What follows describes the factory versions of apps that have been updated. */
        if (text_starts_with(*line, "Hidden system packages"))
            return;
        if (text_starts_with(*line, "Package [")) {
            app = find_app(apps, *line + strlen("Package ["), "]");
        } else if (app && text_starts_with(*line, "flags=[")) {
            app->is_system = strstr(*line, " SYSTEM ");
            app->is_debuggable = strstr(*line, " DEBUGGABLE ");
            app = NULL;
        }
    }
}

static void read_types(device_apps *apps, const vector_text *lines) {
    vector_each (line, lines) {
        struct device_app *app =
            text_starts_with(*line, "type:") ? find_app(apps, *line + strlen("type:"), " ") : NULL;
        if (app && text_ends_with(*line, " non_profileable"))
            set_verdict(app, DEVICE_CANNOT_PROFILE);
        else if (app &&
                 (text_ends_with(*line, " profileable") || text_ends_with(*line, " debuggable")))
            set_verdict(app, DEVICE_CAN_PROFILE);
    }
}

static void parse_apps(device_apps *apps, char *text,
                       const struct device_description *description) {
    vector_text lines = {0};
    for (char *line; (line = strsep(&text, "\n"));) {
        if (text_starts_with(line, "package:"))
            add_app(apps, line + strlen("package:"), description->api_level);
        else
            vector_push(&lines, line + strspn(line, " "));
    }
    vector_sort(apps, compare_packages);
    read_flags(apps, &lines);
    read_types(apps, &lines);
    vector_free(&lines);
    vector_each (app, apps)
        if (app->is_debuggable || allows_everything(description))
            set_verdict(app, DEVICE_CAN_PROFILE);
}

static bool fetch_apps(struct device *device, device_apps *apps, struct error *error) {
    const struct device_description *description = device_describe(device, error);
    if (!description)
        return false;
    bool needs_types =
        description->api_level >= API_TELLS_APP_TYPE && !allows_everything(description);
    struct device_command command = {.script =
                                         needs_types ? LIST_SCRIPT TYPES_SCRIPT : LIST_SCRIPT};
    struct device_result result;
    if (!device_run(device, &command, &result, error))
        return false;
    parse_apps(apps, buffer_text(&result.output), description);
    device_result_free(&result);
    return true;
}

const device_apps *device_list_apps(struct device *device, struct error *error) {
    pthread_mutex_lock(&device->lock);
    bool has_apps = device->has_apps;
    pthread_mutex_unlock(&device->lock);
    if (has_apps || !device_is_adb(device))
        return &device->apps;

    device_apps apps = {0};
    if (!fetch_apps(device, &apps, error))
        return NULL;
    pthread_mutex_lock(&device->lock);
    if (device->has_apps)
        device_apps_free(&apps);
    else
        device->apps = apps;
    device->has_apps = true;
    pthread_mutex_unlock(&device->lock);
    return &device->apps;
}

void device_apps_free(device_apps *apps) {
    vector_each (app, apps)
        free(app->package);
    vector_free(apps);
}

/* An app's process is named PACKAGE or PACKAGE:PART, unless its manifest chose another name. */
static const struct device_app *app_of(const device_apps *apps,
                                       const struct device_process *process) {
    const struct device_app *named = find_app(apps, process->name, ":");
    int64_t app_id = process->uid % UIDS_PER_USER;
    if (named || app_id < FIRST_APP_UID)
        return named;
    vector_each (app, apps)
        if (app->uid % UIDS_PER_USER == app_id)
            return app;
    return NULL;
}

void apps_judge_process(const struct device_description *description, const device_apps *apps,
                        struct device_process *process) {
    const struct device_app *app = app_of(apps, process);
    const char *reason = NULL;
    if (app) {
        process->package = memory_text(app->package);
        process->verdict = app->verdict;
        reason = app->reason;
    } else if (allows_everything(description)) {
        process->verdict = DEVICE_CAN_PROFILE;
    } else if (process->uid == description->uid) {
        process->verdict = DEVICE_MAY_PROFILE;
        reason = "CPU only";
    } else if (process->uid % UIDS_PER_USER >= FIRST_APP_UID) {
        process->verdict = DEVICE_MAY_PROFILE;
        reason = "only if profileable";
    } else {
        process->verdict = DEVICE_CANNOT_PROFILE;
        reason = "needs userdebug";
    }
    process->reason = reason ? memory_text(reason) : NULL;
}
