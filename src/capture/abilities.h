/* What can be captured on a device, what cannot, and the fix. */
#pragma once

#include "device/device.h"

struct ability {
    char *name;
    bool is_available;
    char *detail; /* how it is captured; or why it cannot be, and the fix */
};

typedef VECTOR(struct ability) abilities;

/* Changes nothing on the device. A host over ssh is asked with its own `stacktop doctor`. */
bool abilities_list(struct device *device, abilities *list, struct error *error);
void abilities_free(abilities *list);
