/* A direct connection to adbd, over TCP or USB. A thread of its own carries many streams over it,
 * and shows each as a socket that behaves as one to an adb server does, so the services above need
 * not know the route. */
#pragma once

#include "device/private.h"

struct adb_link *adb_link_connect(const struct device *device, struct error *error);
/* Connects the channel without waiting. It first gives a status, as a server would. */
bool adb_link_request(struct adb_link *link, const char *service, struct channel *channel,
                      struct error *error);
/* Ends its streams. Takes NULL. */
void adb_link_close(struct adb_link *link);
