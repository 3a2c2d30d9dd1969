#include "capture/android/checks.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

static bool check_device(const struct android_probe *probe, const struct android_plan *plan,
                         struct error *error) {
    if (!android_plan_check(plan, error))
        return false;
    if (plan->options->heap && !plan->has_heap && !plan->uses_perfetto && !plan->sampler)
        return error_set(error, "the heap cannot be profiled: this device's traced offers no "
                                "android.heapprofd. Use a full Android 10 or later image");
    if (plan->uses_perfetto && !probe->has_perfetto)
        return error_set(error, "this device has no perfetto command, which comes with Android 9 "
                                "and later. --cpu works without it");
    if (plan->uses_perfetto && !probe->is_traced_running && !probe->can_start_traced)
        return error_set(error,
                         "Perfetto's traced is not running, although persist.traced.enable "
                         "is 1. Reboot the device, or see why with 'adb logcat -s perfetto'");
    if (plan->sampler == SAMPLER_SIMPLEPERF && probe->traits.lacks_simpleperf)
        return error_set(error,
                         "the CPU cannot be sampled: this device has no simpleperf. Push the "
                         "NDK's: adb push NDK/simpleperf/bin/android/ARCH/simpleperf "
                         "/data/local/tmp/");
    return true;
}

/* As Perfetto's profilers compare names: less the folder, and less whatever follows an @. */
static bool is_same_name(const char *a, const char *b) {
    size_t a_length = strcspn(a = text_base_name(a), "@");
    return a_length == strcspn(b = text_base_name(b), "@") && strncmp(a, b, a_length) == 0;
}

static const struct device_process *find_process(const device_processes *processes,
                                                 const struct capture_options *options,
                                                 const char *name) {
    const struct device_process *next_best = NULL;
    vector_each (process, processes) {
        if (options->pid ? process->pid == options->pid : strcmp(process->name, name) == 0)
            return process;
        if (!options->pid && !next_best &&
            (options->app ? process->package && strcmp(process->package, options->app) == 0 &&
                                !strchr(process->name, ':')
                          : is_same_name(process->name, name)))
            next_best = process;
    }
    return next_best;
}

struct suggestion {
    const char *wanted, *nearest;
    int distance;
};

static void consider(struct suggestion *suggestion, const char *name) {
    int distance =
        strcasestr(name, suggestion->wanted) ? 3 : text_distance(name, suggestion->wanted);
    if (distance <= 3 && (!suggestion->nearest || distance < suggestion->distance))
        *suggestion = (struct suggestion){suggestion->wanted, name, distance};
}

static bool refuse_missing_process(const device_processes *processes,
                                   const struct capture_options *options, const char *name,
                                   struct error *error) {
    if (options->pid)
        return error_set(error, "no process %" PRId64 " is running; 'stacktop ps' lists them",
                         options->pid);
    if (options->app)
        return error_set(error, "%s is not running. Start it, or add --launch", options->app);
    struct suggestion suggestion = {name};
    vector_each (process, processes)
        consider(&suggestion, process->name);
    if (suggestion.nearest)
        return error_set(error, "no process named %s is running; did you mean %s?", name,
                         suggestion.nearest);
    return error_set(error,
                     "no process named %s is running. 'stacktop ps' lists them; to start one, use "
                     "--app PACKAGE --launch or -- COMMAND",
                     name);
}

static bool find_running(struct device *device, struct android_plan *plan,
                         struct android_target *target, struct error *error) {
    device_processes processes = {0};
    bool ok = device_list_processes(device, &processes, error);
    const struct device_process *process =
        ok ? find_process(&processes, plan->options, plan->process) : NULL;
    if (process) {
        target->pid = process->pid;
        target->uid = process->uid;
        if (!target->package && process->package)
            target->package = memory_text(process->package);
        vector_each (other, &processes)
            target->has_other_parts |=
                other != process && other->uid == process->uid && strchr(other->name, ':');
        free(plan->process);
        plan->process = memory_text(process->name);
    } else if (ok) {
        ok = refuse_missing_process(&processes, plan->options, plan->process, error);
    }
    device_processes_free(&processes);
    return ok;
}

static const struct device_app *find_app(struct device *device, const char *package,
                                         struct error *error) {
    const device_apps *apps = device_list_apps(device, error);
    if (!apps)
        return NULL;
    struct suggestion suggestion = {package};
    vector_each (app, apps) {
        if (strcmp(app->package, package) == 0)
            return app;
        consider(&suggestion, app->package);
    }
    if (suggestion.nearest)
        error_set(error, "%s is not installed; did you mean %s?", package, suggestion.nearest);
    else
        error_set(error, "%s is not installed on this device. Install it with 'adb install'",
                  package);
    return NULL;
}

static bool check_app(const struct android_probe *probe, const struct android_plan *plan,
                      const struct device_app *app, struct error *error) {
    if (!plan->has_heap && !plan->sampler)
        return true;
    if (!android_is_at_least(&plan->traits, 29) && !app->is_debuggable && probe->uid != 0)
        return error_set(error,
                         "%s cannot be profiled: before Android 10 only a debuggable app can be. "
                         "Install a debuggable build",
                         app->package);
    return app->verdict != DEVICE_CANNOT_PROFILE ||
           error_set(error,
                     "%s cannot be profiled: this phone runs a user build and the app is not "
                     "profileable.\nAdd <profileable android:shell=\"true\"/> to its manifest, or "
                     "install a debuggable build",
                     app->package);
}

static bool check_native(const struct android_probe *probe, const struct android_plan *plan,
                         const struct android_target *target, struct error *error) {
    bool is_user_build = plan->traits.platform.is_user_build;
    bool is_ours = probe->uid == 0 || target->uid == probe->uid;
    if (is_user_build && (plan->has_heap || plan->sampler == SAMPLER_PERFETTO))
        return error_set(error,
                         "%s cannot be profiled: this phone runs a user build, where %s serves "
                         "only profileable or debuggable apps.\nUse a userdebug build%s",
                         plan->process, plan->has_heap ? "heapprofd" : "traced_perf",
                         is_ours ? ", or --cpu alone" : "");
    return plan->sampler != SAMPLER_SIMPLEPERF || is_ours ||
           error_set(error,
                     "%s cannot be profiled: it is not an app and belongs to another user, so "
                     "simpleperf needs root.\n%s",
                     plan->process,
                     is_user_build ? "This phone runs a user build: use a userdebug one"
                                   : "Run 'adb root' first; stacktop never does that itself");
}

static bool check_command(struct device *device, const struct capture_options *options,
                          struct error *error) {
    char *const *word = options->command.items;
    while (word[1] && strchr(*word, '='))
        word++;
    struct device_result result;
    const char *script =
        "p=$(command -v \"$0\") && { [ -x \"$p\" ] || [ \"$p\" = \"${p##*/}\" ]; }";
    if (!device_run(device, &(struct device_command){DEVICE_WORDS("sh", "-c", script, *word)},
                    &result, error))
        return false;
    bool is_there = result.status == 0;
    device_result_free(&result);
    return is_there || error_set(error,
                                 "cannot run %s: the device has no such executable. Push it with "
                                 "'adb push PROGRAM /data/local/tmp/', and give its path there",
                                 *word);
}

static bool check_without_target(const struct android_probe *probe, const struct android_plan *plan,
                                 struct error *error) {
    if (!plan->options->all && (plan->has_heap || plan->sampler || plan->options->gprof))
        return error_set(error, "name what to profile: --app, --name, --pid, --all or -- COMMAND");
    return plan->sampler != SAMPLER_SIMPLEPERF || probe->uid == 0 ||
           error_set(error, "--all cannot be sampled: simpleperf needs root for that. Name one app "
                            "with --app, or run 'adb root' on a userdebug build");
}

static bool check_target(struct device *device, const struct android_probe *probe,
                         struct android_plan *plan, struct android_target *target,
                         struct error *error) {
    const struct capture_options *options = plan->options;
    if (options->all || !capture_options_has_target(options))
        return check_without_target(probe, plan, error);
    const struct device_app *app = NULL;
    if (options->app) {
        target->package = memory_text(options->app);
        if (!(app = find_app(device, options->app, error)) || !check_app(probe, plan, app, error))
            return false;
        target->uid = app->uid;
    }
    if (options->command.count ? !check_command(device, options, error)
                               : !options->launch && !find_running(device, plan, target, error))
        return false;
    if (app)
        return true;
    if (target->package && (app = find_app(device, target->package, NULL)))
        return check_app(probe, plan, app, error);
    /* simpleperf reaches the shell's own processes, which a user build keeps from traced_perf. */
    if (plan->traits.platform.is_user_build && !options->sampler && plan->sampler) {
        plan->traits.lacks_traced_perf = true;
        android_plan_settle(plan);
    }
    return check_native(probe, plan, target, error) && check_device(probe, plan, error);
}

bool android_check(struct device *device, const struct android_probe *probe,
                   const struct capture_options *options, bool is_live, struct android_plan *plan,
                   struct android_target *target, struct error *error) {
    *target = (struct android_target){.uid = probe->uid};
    android_plan_make(plan, options, &probe->traits, is_live);
    return check_device(probe, plan, error) && check_target(device, probe, plan, target, error);
}

static void describe_ability(const struct android_plan *plan, struct error *detail) {
    bool has_stacks = plan->has_heap || plan->sampler;
    error_set(detail, "with %s%s",
              plan->has_heap                        ? "heapprofd"
              : plan->sampler == SAMPLER_SIMPLEPERF ? "simpleperf"
              : plan->sampler                       ? "Perfetto's linux.perf"
                                                    : "Perfetto",
              !has_stacks || !plan->traits.platform.is_user_build ? ""
              : android_is_at_least(&plan->traits, 29) ? ", for profileable and debuggable apps"
                                                       : ", for debuggable apps");
}

bool android_list_abilities(struct device *device,
                            struct android_ability abilities[ANDROID_ABILITY_COUNT],
                            struct error *error) {
    static const struct {
        const char *name;
        struct capture_options options;
    } kinds[ANDROID_ABILITY_COUNT] = {
        {"cpu", {.cpu = true}},
        {"off-cpu", {.cpu = true, .off_cpu = true}},
        {"heap", {.heap = true}},
        {"java-heap", {.heap = true, .java_heap = true}},
        {"system", {.system = true}},
        {"power", {.sources[SOURCE_POWER] = true}},
        {"log", {.sources[SOURCE_LOG] = true}},
    };
    struct android_probe probe;
    if (!android_probe(device, &probe, error))
        return false;
    for (size_t i = 0; i < ANDROID_ABILITY_COUNT; i++) {
        struct android_plan plan;
        android_plan_make(&plan, &kinds[i].options, &probe.traits, false);
        abilities[i].name = kinds[i].name;
        abilities[i].is_available = check_device(&probe, &plan, &abilities[i].detail);
        if (abilities[i].is_available)
            describe_ability(&plan, &abilities[i].detail);
        android_plan_free(&plan);
    }
    return true;
}
