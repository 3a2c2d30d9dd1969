/* Energy by power rail, and the battery's charge, used during a query's range. */
#pragma once

#include "analysis/analysis.h"

struct power_use {
    const char *name;
    bool is_charge;
    double used; /* J, or mAh of charge; charging makes it negative */
    double mean; /* mW, or mA */
};

typedef VECTOR(struct power_use) power_uses;

/* The battery, then the rails by energy, falling. Each is taken between its first and last reading.
 */
power_uses power_run(struct analysis *analysis, const struct query *query);
