/* One look at a phone's tools and daemons. */
#include <string.h>

#include "capture/android/answers.h"
#include "capture/android/checks.h"

#define PUSHED_SIMPLEPERF "/data/local/tmp/simpleperf"

static const char look[] = "command -v perfetto >/dev/null && echo perfetto=1\n"
                           "command -v simpleperf >/dev/null && echo simpleperf=1\n"
                           "[ -x " PUSHED_SIMPLEPERF " ] && echo pushed=1\n"
                           "read name size unit </proc/meminfo && echo memory=$size\n"
                           "echo blocks=$(stat -f -c %a /data/local/tmp)\n"
                           "echo block=$(stat -f -c %S /data/local/tmp)\n";

struct capture_platform android_platform(const struct device_description *description) {
    return (struct capture_platform){description->api_level > 0,
                                     strcmp(description->build_type, "user") == 0,
                                     description->api_level};
}

static int64_t bounded(const char *answers, const char *key, int64_t most) {
    return MAX(MIN(answers_number(answers, key, 0), most), 0);
}

static void read_tools(struct android_probe *probe, const char *answers) {
    struct android_traits *traits = &probe->traits;
    bool is_installed = answers_find(answers, "simpleperf");
    probe->has_perfetto = answers_find(answers, "perfetto");
    probe->simpleperf = is_installed ? "simpleperf" : PUSHED_SIMPLEPERF;
    traits->lacks_simpleperf = !is_installed && !answers_find(answers, "pushed");
    traits->memory_bytes = bounded(answers, "memory", INT32_MAX) * 1024;
    traits->free_bytes = bounded(answers, "blocks", INT32_MAX) * bounded(answers, "block", 1 << 24);
}

static void read_daemons(struct device *device, struct android_probe *probe, const char *answers) {
    struct android_traits *traits = &probe->traits;
    const char *version = strstr(answers, "Perfetto v");
    long number = version ? strtol(version + strlen("Perfetto v"), NULL, 10) : 0;
    traits->perfetto_version = number > 0 && number < 1000 ? (int)number : 0;

    const char *service = device_property(device, "init.svc.traced");
    bool is_enabled = strcmp(device_property(device, "persist.traced.enable"), "1") == 0;
    /* init knows nothing of a service that it has never started. */
    probe->is_traced_running = !strstr(answers, "Could not connect") &&
                               (*service ? strcmp(service, "running") == 0
                                         : android_is_at_least(traits, 30) || is_enabled);
    probe->can_start_traced = !is_enabled;

    bool lists_sources = strstr(answers, "linux.ftrace");
    traits->lacks_heapprofd = lists_sources && !strstr(answers, "android.heapprofd");
    traits->lacks_traced_perf =
        !probe->has_perfetto || (lists_sources && !strstr(answers, "linux.perf"));
}

bool android_probe(struct device *device, struct android_probe *probe, struct error *error) {
    const struct device_description *description = device_describe(device, error);
    if (!description)
        return false;
    *probe = (struct android_probe){{android_platform(description), description->cpu_count},
                                    description->uid};
    probe->traits.platform.is_android = true;
    char *script = memory_format(
        "%s%s%s true", look, android_is_at_least(&probe->traits, 31) ? "perfetto --version\n" : "",
        android_is_at_least(&probe->traits, 30) ? "perfetto --query 2>&1\n" : "");
    char *answers = device_ask(device, &(struct device_command){.script = script}, error);
    free(script);
    if (!answers)
        return false;
    read_tools(probe, answers);
    read_daemons(device, probe, answers);
    free(answers);
    return true;
}
