#include "device/adb/usb_find.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "device/adb/state.h"
#include "device/adb/usb.h"
#include "device/private.h"

#define SYSFS_DEVICES "/sys/bus/usb/devices"

static bool is_adb(const struct libusb_interface_descriptor *interface) {
    int class = interface->bInterfaceClass, subclass = interface->bInterfaceSubClass;
    return interface->bNumEndpoints == 2 && interface->bInterfaceProtocol == 1 &&
           ((class == LIBUSB_CLASS_VENDOR_SPEC && subclass == 0x42) ||
            (class == LIBUSB_CLASS_DIAGNOSTIC_DEVICE && subclass == 2));
}

static bool take_endpoints(const struct libusb_interface_descriptor *interface,
                           struct usb_phone *phone) {
    phone->interface = interface->bInterfaceNumber;
    for (int i = 0; i < interface->bNumEndpoints; i++) {
        const struct libusb_endpoint_descriptor *endpoint = &interface->endpoint[i];
        uint8_t address = endpoint->bEndpointAddress;
        if ((endpoint->bmAttributes & LIBUSB_TRANSFER_TYPE_MASK) != LIBUSB_TRANSFER_TYPE_BULK)
            return false;
        *(address & LIBUSB_ENDPOINT_IN ? &phone->in_endpoint : &phone->out_endpoint) = address;
        phone->packet_bytes = endpoint->wMaxPacketSize;
    }
    return phone->in_endpoint && phone->out_endpoint && phone->packet_bytes;
}

static bool find_interface(struct usb_phone *phone) {
    struct libusb_config_descriptor *configuration;
    if (libusb_get_active_config_descriptor(phone->device, &configuration) != 0)
        return false;
    phone->configuration = configuration->bConfigurationValue;
    bool is_found = false;
    for (int i = 0; i < configuration->bNumInterfaces && !is_found; i++) {
        const struct libusb_interface *choices = &configuration->interface[i];
        is_found = choices->num_altsetting > 0 && is_adb(choices->altsetting) &&
                   take_endpoints(choices->altsetting, phone);
    }
    libusb_free_config_descriptor(configuration);
    return is_found;
}

static char *port_of(libusb_device *device) {
    uint8_t ports[8];
    int count = libusb_get_port_numbers(device, ports, sizeof ports);
    struct buffer name = {0};
    buffer_format(&name, "%d", libusb_get_bus_number(device));
    for (int i = 0; i < count; i++)
        buffer_format(&name, "%c%d", i ? '.' : '-', ports[i]);
    return buffer_take_text(&name);
}

/* Frees `path`. A file that cannot be read is empty. Spaces at the end go, as from adb's serials.
 */
static char *read_line(char *path) {
    struct buffer content = {0};
    file_read_all(path, 4096, &content, NULL);
    free(path);
    while (content.size && isspace(content.bytes[content.size - 1]))
        content.size--;
    return buffer_take_text(&content);
}

usb_phones usb_phones_find(libusb_context *context) {
    usb_phones phones = {0};
    libusb_device **devices;
    ssize_t count = libusb_get_device_list(context, &devices);
    for (ssize_t i = 0; i < count; i++) {
        struct usb_phone phone = {devices[i]};
        if (!find_interface(&phone))
            continue;
        libusb_ref_device(phone.device);
        /* The kernel's copies of the names can be read even when the device cannot be opened. */
        phone.port = port_of(phone.device);
        phone.serial = read_line(memory_format(SYSFS_DEVICES "/%s/serial", phone.port));
        phone.model = read_line(memory_format(SYSFS_DEVICES "/%s/product", phone.port));
        vector_push(&phones, phone);
    }
    if (count >= 0)
        libusb_free_device_list(devices, true);
    return phones;
}

void usb_phones_free(usb_phones *phones) {
    vector_each (phone, phones) {
        libusb_unref_device(phone->device);
        free(phone->port);
        free(phone->serial);
        free(phone->model);
    }
    vector_free(phones);
}

static char *node_of(const struct usb_phone *phone) {
    return memory_format("/dev/bus/usb/%03d/%03d", libusb_get_bus_number(phone->device),
                         libusb_get_device_address(phone->device));
}

/* The pid of another process that has the phone open; 0 when none that can be seen does. */
static int find_holder(const struct usb_phone *phone) {
    char *node = node_of(phone);
    glob_t descriptors = {0};
    glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &descriptors);
    int holder = 0;
    for (size_t i = 0; i < descriptors.gl_pathc && !holder; i++) {
        char target[PATH_MAX] = "";
        int pid = (int)strtol(descriptors.gl_pathv[i] + strlen("/proc/"), NULL, 10);
        if (pid != getpid() && readlink(descriptors.gl_pathv[i], target, sizeof target - 1) > 0 &&
            strcmp(target, node) == 0)
            holder = pid;
    }
    globfree(&descriptors);
    free(node);
    return holder;
}

char *usb_phone_explain_busy(const struct usb_phone *phone, const char *id) {
    int pid = find_holder(phone);
    char *name = read_line(memory_format("/proc/%d/comm", pid));
    char *holder = pid ? memory_format("%s (pid %d)", name, pid) : memory_text("another program");
    char *text = memory_format(
        "%s is busy: %s holds its USB interface, which only one process can. %s", id, holder,
        strcmp(name, "adb") == 0
            ? "Point ADB_SERVER_SOCKET or ANDROID_ADB_SERVER_PORT at that adb server to share it."
            : "Let it finish; an adb server ('adb start-server') would share the device.");
    free(name);
    free(holder);
    return text;
}

static bool is_claimed(const struct usb_phone *phone) {
    char *driver = memory_format(SYSFS_DEVICES "/%s:%d.%d/driver", phone->port,
                                 phone->configuration, phone->interface);
    bool has_driver = access(driver, F_OK) == 0;
    free(driver);
    return has_driver;
}

static void add_entry(device_entries *entries, const usb_phones *phones,
                      const struct usb_phone *phone) {
    bool is_ambiguous = !*phone->serial;
    vector_each (other, phones)
        is_ambiguous |= other != phone && strcmp(other->serial, phone->serial) == 0;
    char *id = memory_format("usb:%s", is_ambiguous ? phone->port : phone->serial);
    char *node = node_of(phone);
    bool is_denied = access(node, R_OK | W_OK) != 0, is_busy = !is_denied && is_claimed(phone);
    const char *state = is_denied ? "no permissions" : is_busy ? "busy" : "device";
    device_entries_add(entries, DEVICE_ADB_USB, id, state, phone->model,
                       is_busy ? usb_phone_explain_busy(phone, id) : adb_state_explain(id, state));
    free(node);
}

void adb_usb_list(device_entries *entries) {
    libusb_context *context;
    if (libusb_init(&context) != 0)
        return;
    usb_phones phones = usb_phones_find(context);
    vector_each (phone, &phones)
        add_entry(entries, &phones, phone);
    usb_phones_free(&phones);
    libusb_exit(context);
}

static int note_change(libusb_context *context, libusb_device *device, libusb_hotplug_event event,
                       void *has_changed) {
    *(int *)has_changed = true;
    return 0;
}

bool adb_usb_await_change(const struct cancel *cancel, int64_t deadline_ns) {
    libusb_context *context;
    if (libusb_init(&context) != 0)
        return false;
    int has_changed = false;
    bool is_watching =
        libusb_hotplug_register_callback(
            context, LIBUSB_HOTPLUG_EVENT_DEVICE_ARRIVED | LIBUSB_HOTPLUG_EVENT_DEVICE_LEFT, 0,
            LIBUSB_HOTPLUG_MATCH_ANY, LIBUSB_HOTPLUG_MATCH_ANY, LIBUSB_HOTPLUG_MATCH_ANY,
            note_change, &has_changed, NULL) == 0;
    while (is_watching && !has_changed && !cancel_is_triggered(cancel) &&
           clock_now_ns() < deadline_ns) {
        int status = libusb_handle_events_timeout_completed(
            context, &(struct timeval){.tv_usec = 50000}, &has_changed);
        is_watching = status == 0 || status == LIBUSB_ERROR_INTERRUPTED;
    }
    libusb_exit(context);
    return is_watching;
}
