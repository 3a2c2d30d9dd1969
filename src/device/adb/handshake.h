/* The greeting and the authentication that begin a direct connection. */
#pragma once

#include "device/private.h"

/* Gives the largest payload that the device takes. */
bool adb_shake_hands(const struct device *device, const struct channel *channel,
                     size_t *payload_limit, struct error *error);
