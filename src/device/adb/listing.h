/* The text in which an adb server lists its devices. These functions cut it up in place. */
#pragma once

#include "device/device.h"

/* An id that selects by the server's own number, for a device with no serial or port of its own. */
#define ADB_NUMBERED_PREFIX "transport:"

/* Appends the devices. NULL lists none. */
void adb_listing_parse(char *text, device_entries *entries);
/* Whether a device has this serial, or may be the one meant because its own cannot be read. */
bool adb_listing_has(char *text, const char *serial);
