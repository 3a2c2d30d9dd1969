#include "capture/spec.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/option_fields.h"

/* AIBench's name for an option. Every flag is a key too, with underscores for its dashes. */
struct alias {
    const char *key, *flag;
    const char *unit; /* of a bare number */
};

static const struct alias aliases[] = {
    {"buffer_size_kb", "buffer-size", "KiB"},
    {"buffer_size2_kb", "second-buffer-size", "KiB"},
    {"max_file_size_bytes", "size-limit"},
    {"app_name", "process-name"},
    {"include_android_log", "log"},
    {"sampling_interval_bytes", "interval"},
    {"shmem_size_bytes", "shmem-size"},
    {"adaptive_sampling_shmem_threshold", "adaptive-threshold"},
    {"all_heaps", "all-heaps"},
    {"dump_interval_ms", "dump-interval", "ms"},
    {"dump_phase_ms", "dump-phase", "ms"},
    {"battery_poll_ms", "battery-poll", "ms"},
    {"cpu_poll_ms", "stats-poll", "ms"},
    {"log_cpu_scheduling_details", "sched"},
    {"log_coarse_cpu_usage", "cpu-usage"},
    {"log_cpu_sys_calls", "syscalls"},
    {"extra_args", "simpleperf-args"},
    {"duration_ms", "duration", "ms"},
    {"min_ver"}, /* when AIBench installs a Perfetto of its own, which stacktop never does */
};

enum type {
    TYPE_CPU,
    TYPE_MEMORY,
    TYPE_BATTERY,
    TYPE_GPU,
};

enum profiler {
    PROFILER_UNNAMED = -1,
    PROFILER_PERFETTO,
    PROFILER_SIMPLEPERF,
};

static const char *const type_names[] = {"cpu", "memory", "battery", "gpu", NULL};
static const char *const profiler_names[] = {"perfetto", "simpleperf", NULL};
static const char *const block_keys[] = {"enabled", "profiler", "types", "options", "stat", NULL};

static const char battery_events[] =
    "regulator/regulator_set_voltage,regulator/regulator_set_voltage_complete,power/clock_enable,"
    "power/clock_disable,power/clock_set_rate,power/suspend_resume";

static bool is_in_specs(const struct option_row *row) {
    return capture_field_of(row)->section >= SECTION_GENERAL;
}

static char *key_of_flag(const char *flag) {
    char *key = memory_text(flag);
    for (char *dash = key; (dash = strchr(dash, '-'));)
        *dash = '_';
    return key;
}

static bool refuse_key(const char *what, const char *key, const char *const *known,
                       struct error *error) {
    const char *nearest = known[0];
    for (; *known; known++)
        if (text_distance(key, *known) < text_distance(key, nearest))
            nearest = *known;
    return error_set(error, "unknown %s \"%s\"; the nearest is \"%s\"", what, key, nearest);
}

static bool find_option(const char *key, struct alias *found, struct error *error) {
    vector_text known = {0};
    *found = (struct alias){0};
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        vector_push(&known, memory_text(aliases[i].key));
        if (strcasecmp(key, aliases[i].key) == 0)
            *found = aliases[i];
    }
    capture_field_each (row) {
        if (!is_in_specs(row))
            continue;
        vector_push(&known, key_of_flag(row->name));
        if (strcasecmp(key, vector_last(&known)) == 0 || strcasecmp(key, row->name) == 0)
            *found = (struct alias){key, row->name};
    }
    vector_push(&known, NULL);
    bool ok = found->key || refuse_key("option", key, (const char *const *)known.items, error);
    vector_free_texts(&known);
    return ok;
}

static bool parse_choice(const char *text, const char *const *names, int *index,
                         struct error *error) {
    return option_set_choice(&(struct option_row){.details = names}, index, text, error);
}

static bool is_bare_number(const char *text) {
    return *text && !text[strspn(text, "0123456789.eE+")];
}

/* AIBench gives three numbers a meaning that the flags leave out of their range. */
static const char *adjust_number(const char *key, const char *text) {
    double number = strtod(text, NULL);
    if (strcmp(key, "cpu_poll_ms") == 0 && number < 100)
        return "100";
    if (strcmp(key, "dump_phase_ms") == 0 && number == 0)
        return "1";
    if (strcmp(key, "adaptive_sampling_shmem_threshold") == 0 && number == 0)
        return NULL;
    return text;
}

static bool apply_text(const struct alias *alias, const char *text, struct capture_options *options,
                       struct error *error) {
    const struct option_row *row = capture_field_find(alias->flag);
    bool is_bare = is_bare_number(text);
    double number = is_bare ? strtod(text, NULL) : 0;
    if (number != floor(number))
        return error_set(error, "'%s' is not a whole number", text);
    if (is_bare)
        text = adjust_number(alias->key, text);
    if (!text || (!*text && capture_field_of(row)->kind == FIELD_TEXT)) {
        capture_field_clear(row, options);
        return true;
    }
    char *value = memory_format("%s%s", text, is_bare && alias->unit ? alias->unit : "");
    bool ok = row->apply(row, options, value, error);
    free(value);
    return ok;
}

static bool apply_value(const struct alias *alias, const cJSON *value,
                        struct capture_options *options, struct error *error) {
    const struct option_row *row = alias->flag ? capture_field_find(alias->flag) : NULL;
    if (row && !row->value_name) {
        bool is_on;
        capture_field_clear(row, options);
        return json_read_switch(value, &is_on, error) &&
               (!is_on || row->apply(row, options, NULL, error));
    }
    char *text = json_as_words(value);
    int64_t release;
    bool ok = !row ? units_parse_integer(text, 0, 100, &release, error)
              : cJSON_IsObject(value) || cJSON_IsBool(value)
                  ? error_set(error, "'%s' is not what it takes: give %s", text, row->value_name)
                  : apply_text(alias, text, options, error);
    free(text);
    return ok;
}

static bool apply_options(const cJSON *object, struct capture_options *options,
                          struct error *error) {
    if (object && !cJSON_IsObject(object))
        return error_set(error, "\"options\" must be an object of names and values");
    const cJSON *value;
    cJSON_ArrayForEach (value, object) {
        struct alias alias;
        if (!find_option(value->string, &alias, error))
            return false;
        if (!cJSON_IsNull(value) && !apply_value(&alias, value, options, error))
            return error_prefix(error, "%s", value->string);
    }
    return true;
}

/* A key that is null counts as absent. */
static const cJSON *member(const cJSON *object, const char *key) {
    const cJSON *value = cJSON_IsObject(object) ? cJSON_GetObjectItem(object, key) : NULL;
    return cJSON_IsNull(value) ? NULL : value;
}

static bool parse_types(const cJSON *value, unsigned *types, struct error *error) {
    char *text = json_as_words(value);
    vector_text names = {0};
    capture_list_split(text, &names);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        int type = 0;
        ok = parse_choice(names.items[i], type_names, &type, error) || error_prefix(error, "types");
        *types |= 1U << type;
    }
    vector_free_texts(&names);
    free(text);
    return ok;
}

static void apply_types(enum profiler profiler, unsigned types, struct capture_options *options) {
    if (profiler == PROFILER_SIMPLEPERF) {
        options->cpu = true;
        options->sampler = SAMPLER_SIMPLEPERF;
        return;
    }
    options->heap = !types || types & 1U << TYPE_MEMORY;
    options->sources[SOURCE_GPU] = types & 1U << TYPE_GPU;
    options->sources[SOURCE_POWER] = types & 1U << TYPE_BATTERY;
    if (options->sources[SOURCE_POWER])
        options->ftrace_events = memory_text(battery_events);
    if (types & 1U << TYPE_CPU)
        options->sources[SOURCE_SCHED] = options->sources[SOURCE_CPU_FREQUENCY] =
            options->sources[SOURCE_PROCESS_STATS] = options->sources[SOURCE_ATRACE] = true;
}

static bool check_block_keys(const cJSON *block, struct error *error) {
    const cJSON *value;
    int index;
    cJSON_ArrayForEach (value, block) {
        struct alias alias;
        if (parse_choice(value->string, block_keys, &index, NULL))
            continue;
        if (find_option(value->string, &alias, NULL))
            return error_set(error, "\"%s\" belongs inside \"options\"", value->string);
        return refuse_key("key", value->string, block_keys, error);
    }
    bool wants_counters = false;
    const cJSON *stat = member(block, "stat");
    if (stat && (!json_read_switch(stat, &wants_counters, NULL) || wants_counters))
        return error_set(error, "\"stat\" asks for counters, which have no call stacks: remove it, "
                                "and sample one of them with \"options\": {\"event\": NAME}");
    return true;
}

static bool parse_block(const cJSON *block, struct capture_options *options, struct error *error) {
    int profiler = PROFILER_UNNAMED;
    unsigned types = 0;
    if (!check_block_keys(block, error) || !parse_types(member(block, "types"), &types, error))
        return false;
    char *name = json_as_words(member(block, "profiler"));
    bool ok = !*name || parse_choice(name, profiler_names, &profiler, error);
    free(name);
    if (!ok)
        return error_prefix(error, "profiler");
    bool is_only_cpu = !(types & ~(1U << TYPE_CPU));
    if (profiler == PROFILER_UNNAMED)
        profiler = is_only_cpu ? PROFILER_SIMPLEPERF : PROFILER_PERFETTO;
    if (profiler == PROFILER_SIMPLEPERF && !is_only_cpu)
        return error_set(error, "types: simpleperf takes only \"cpu\"; memory, battery and gpu "
                                "need \"profiler\": \"perfetto\"");
    apply_types(profiler, types, options);
    bool had_heap = options->heap;
    if (!apply_options(member(block, "options"), options, error))
        return false;
    /* As in AIBench, this tunes the memory type and does not turn it on. */
    options->all_heaps &= had_heap || options->heap;
    return true;
}

/* The first enabled block among a benchmark config's tests. */
static const cJSON *find_enabled_test(const cJSON *tests, struct error *error) {
    const cJSON *test;
    cJSON_ArrayForEach (test, tests) {
        bool is_enabled = false;
        const cJSON *block = member(test, "profiler"), *enabled = member(block, "enabled");
        if (enabled && json_read_switch(enabled, &is_enabled, NULL) && is_enabled)
            return block;
    }
    error_set(error, "no test has a \"profiler\" block with \"enabled\": true");
    return NULL;
}

static bool parse_root(const cJSON *root, struct capture_options *options, struct error *error) {
    const cJSON *block = root;
    if (member(root, "tests"))
        block = find_enabled_test(member(root, "tests"), error);
    else if (cJSON_IsObject(member(root, "profiler")))
        block = member(root, "profiler");
    else if (member(root, "profile"))
        block = member(root, "profile");
    if (!block)
        return false;
    bool is_enabled = true, is_object = cJSON_IsObject(block);
    const cJSON *enabled = is_object ? member(block, "enabled") : block;
    if (enabled && !json_read_switch(enabled, &is_enabled, error))
        return is_object ? error_prefix(error, "enabled")
                         : error_set(error, "a spec is true, or an object with \"profiler\", "
                                            "\"types\" and \"options\"");
    if (!is_enabled)
        return error_set(error, "it turns profiling off: make %s true",
                         is_object ? "\"enabled\"" : "it");
    return parse_block(is_object ? block : NULL, options, error);
}

bool spec_parse(const char *text, const char *origin, struct capture_options *options,
                struct error *error) {
    cJSON *root = json_parse(text, origin, error);
    if (!root)
        return false;
    struct capture_options parsed = {0};
    bool ok = parse_root(root, &parsed, error) || error_prefix(error, "%s", origin);
    capture_field_each (row)
        if (ok && !capture_field_is_given(row, options))
            capture_field_copy(row, options, &parsed);
    capture_options_free(&parsed);
    cJSON_Delete(root);
    return ok;
}

bool spec_load(const char *source, struct capture_options *options, struct error *error) {
    const char *start = source + strspn(source, " \t\r\n");
    if (strcasecmp(start, "true") == 0)
        return spec_parse("true", "the spec", options, error);
    /* The block as it is cut out of a config, with its key and no braces around it. */
    bool is_cut_out = *start == '"' && strchr(start, ':');
    if ((*start && strchr("{[", *start)) || is_cut_out || strcmp(start, "false") == 0) {
        char *text = memory_format(is_cut_out ? "{%s}" : "%s", source);
        bool ok = spec_parse(text, "the spec", options, error);
        free(text);
        return ok;
    }
    struct buffer content = {0};
    bool ok = file_read_all(source, 16 << 20, &content, error);
    if (ok && memchr(buffer_text(&content), 0, content.size))
        ok = error_set(error, "%s is not UTF-8 text: save it as UTF-8", source);
    ok = ok && spec_parse(buffer_text(&content), source, options, error);
    buffer_free(&content);
    return ok;
}

static void add_option(cJSON *object, const struct option_row *row,
                       const struct capture_options *options) {
    char *text = capture_field_text(row, options), *key = key_of_flag(row->name);
    enum capture_field_kind kind = capture_field_of(row)->kind;
    int64_t number = 0, scale = 1;
    if (kind == FIELD_COUNT || kind == FIELD_BYTES || kind == FIELD_DURATION)
        memcpy(&number, (const char *)options + row->offset, sizeof number);
    const char *name = key;
    bool is_number = kind == FIELD_COUNT || kind == FIELD_BYTES;
    /* AIBench's names where it has one, so that it can run the same spec. */
    for (const struct alias *alias = aliases; alias->flag; alias++) {
        int64_t factor = !alias->unit ? 1 : kind == FIELD_BYTES ? 1024 : 1000000;
        if (strcmp(alias->flag, row->name) == 0 && number % factor == 0) {
            name = alias->key;
            scale = factor;
            is_number = number;
        }
    }
    if (kind == FIELD_SWITCH)
        cJSON_AddBoolToObject(object, name, text != NULL);
    else if (is_number)
        cJSON_AddNumberToObject(object, name, (double)number / (double)scale);
    else
        cJSON_AddStringToObject(object, name, text ? text : kind == FIELD_CHOICE ? "auto" : "");
    free(key);
    free(text);
}

static unsigned nearest_types(const struct capture_options *options) {
    return (unsigned)options->heap << TYPE_MEMORY |
           (unsigned)(options->cpu || capture_options_source(options, SOURCE_SCHED)) << TYPE_CPU |
           (unsigned)options->sources[SOURCE_POWER] << TYPE_BATTERY |
           (unsigned)options->sources[SOURCE_GPU] << TYPE_GPU;
}

char *spec_format(const struct capture_options *options) {
    bool uses_perfetto = options->heap || capture_options_need_perfetto(options);
    enum profiler profiler = uses_perfetto ? PROFILER_PERFETTO : PROFILER_SIMPLEPERF;
    unsigned types = uses_perfetto ? nearest_types(options) : 1U << TYPE_CPU;
    cJSON *root = memory_check(cJSON_CreateObject());
    json_add_text(root, "profiler", profiler_names[profiler]);
    cJSON *type_list = json_add_array(root, "types"), *object = json_add_object(root, "options");
    for (int type = 0; type_names[type]; type++)
        if (types & 1U << type)
            json_add_text(type_list, NULL, type_names[type]);
    /* The options are whatever those types do not already say. */
    struct capture_options implied = {0};
    apply_types(profiler, types, &implied);
    capture_field_each (row) {
        char *wanted = capture_field_text(row, options), *had = capture_field_text(row, &implied);
        if (is_in_specs(row) && strcmp(wanted ? wanted : "", had ? had : "") != 0)
            add_option(object, row, options);
        free(wanted);
        free(had);
    }
    capture_options_free(&implied);
    char *printed = memory_check(cJSON_Print(root)), *text = memory_format("%s\n", printed);
    cJSON_free(printed);
    cJSON_Delete(root);
    return text;
}

bool spec_save(const struct capture_options *options, const char *path, struct error *error) {
    char *text = spec_format(options);
    bool ok = file_replace(path, text, strlen(text), error);
    free(text);
    return ok;
}
