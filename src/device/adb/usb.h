/* Phones on this machine's USB, through libusb. */
#pragma once

#include "device/device.h"

/* Reads only what the kernel already knows: no device is opened. */
void adb_usb_list(device_entries *entries);
/* Returns false at once where libusb cannot watch. */
bool adb_usb_await_change(const struct cancel *cancel, int64_t deadline_ns);

/* Claims the phone with this serial or at this port, such as 1-4.2. Gives a socket that carries its
 * packets as TCP would; the caller closes that before adb_usb_close(). */
struct adb_usb *adb_usb_open(const char *name, int *fd, struct error *error);
/* Takes NULL. */
void adb_usb_close(struct adb_usb *usb);
