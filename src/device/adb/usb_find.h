/* Finding adb interfaces on USB, and who holds them. */
#pragma once

#include <libusb.h>

#include "device/device.h"

struct usb_phone {
    libusb_device *device;
    char *port; /* the kernel's name for where it is plugged in */
    char *serial, *model;
    uint8_t configuration, interface, in_endpoint, out_endpoint;
    uint16_t packet_bytes;
};

typedef VECTOR(struct usb_phone) usb_phones;

usb_phones usb_phones_find(libusb_context *context);
void usb_phones_free(usb_phones *phones);
/* Says who holds the phone, and how to share it. The caller frees the text. */
char *usb_phone_explain_busy(const struct usb_phone *phone, const char *id);
