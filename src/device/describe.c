#include <string.h>

#include "base/units.h"
#include "device/private.h"

/* What any system can tell, in the form of getprop's lines, so that one request does it all. */
#define HOST_FACTS                                                                                 \
    "printf '[host.%s]: [%s]\\n' name \"$(uname -n)\" system \"$(uname -sr | cut -d. -f1,2)\" "    \
    "machine \"$(uname -m)\" uid \"$(id -u)\" cpus \"$(nproc)\""

static void store_properties(struct device *device, char *lines) {
    for (char *line; (line = strsep(&lines, "\n"));) {
        char *middle = strstr(line, "]: ["), *end = strrchr(line, ']');
        if (*line != '[' || !middle || end == middle)
            continue;
        string_id name = pool_intern(&device->texts, line + 1, middle - line - 1);
        string_id value = pool_intern(&device->texts, middle + 4, end - middle - 4);
        map_put(&device->properties, name, value + 1);
    }
}

static const char *property(struct device *device, const char *name) {
    uint32_t found = map_get(&device->properties, pool_intern_text(&device->texts, name));
    return pool_text(&device->texts, found ? found - 1 : 0);
}

static const char *first_of(struct device *device, const char *name, const char *other_name) {
    return property(device, *property(device, name) ? name : other_name);
}

static int64_t number(struct device *device, const char *name, int64_t fallback) {
    int64_t value;
    return units_parse_integer(property(device, name), 0, INT32_MAX, &value, NULL) ? value
                                                                                   : fallback;
}

static struct device_description summarise(struct device *device) {
    const char *type = property(device, "ro.build.type");
    struct device_description description = {
        .model = first_of(device, "ro.product.model", "host.name"),
        .system = property(device, "host.system"),
        .release = property(device, "ro.build.version.release"),
        .build_type = type,
        .abi = first_of(device, "ro.product.cpu.abi", "host.machine"),
        .api_level = (int)number(device, "ro.build.version.sdk", 0),
        .cpu_count = (int)number(device, "host.cpus", 0),
        .uid = number(device, "host.uid", -1),
        .is_debuggable = strcmp(type, "userdebug") == 0 || strcmp(type, "eng") == 0,
    };
    if (*description.release) {
        char *system = memory_format("Android %s", description.release);
        description.system = pool_text(&device->texts, pool_intern_text(&device->texts, system));
        free(system);
    }
    return description;
}

const struct device_description *device_describe(struct device *device, struct error *error) {
    pthread_mutex_lock(&device->lock);
    bool is_described = device->is_described;
    pthread_mutex_unlock(&device->lock);
    if (is_described)
        return &device->description;

    struct device_command command = {.script = device_is_adb(device) ? "getprop; " HOST_FACTS
                                                                     : HOST_FACTS};
    char *lines = device_ask(device, &command, error);
    if (!lines)
        return NULL;
    pthread_mutex_lock(&device->lock);
    if (!device->is_described) {
        store_properties(device, lines);
        device->description = summarise(device);
        device->is_described = true;
    }
    pthread_mutex_unlock(&device->lock);
    free(lines);
    return &device->description;
}

const char *device_property(struct device *device, const char *name) {
    pthread_mutex_lock(&device->lock);
    const char *value = property(device, name);
    pthread_mutex_unlock(&device->lock);
    return value;
}
