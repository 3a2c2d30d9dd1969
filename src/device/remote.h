/* Questions for the stacktop on a host that is reached over ssh. */
#pragma once

#include "base/json.h"
#include "device/device.h"

/* What `stacktop COMMAND --format json` prints there. The caller deletes it. */
cJSON *remote_ask(struct device *device, const char *command, struct error *error);
/* A member that is missing, as from another version, is empty or 0. */
const char *remote_text(const cJSON *row, const char *key);
int64_t remote_integer(const cJSON *row, const char *key);
