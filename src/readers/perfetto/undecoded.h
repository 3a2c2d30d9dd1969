/* Counts the kinds of data that are passed over, and names them in findings. */
#pragma once

#include "base/protobuf.h"
#include "model/profile.h"

enum undecoded_kind {
    UNDECODED_PACKET,       /* by its field */
    UNDECODED_KERNEL_EVENT, /* by its field */
    UNDECODED_LEGACY_PHASE, /* by its letter */
    UNDECODED_EVENT_TYPE,
    UNDECODED_EVENT_FIELD, /* of a track event */
};

struct undecoded {
    VECTOR(struct undecoded_count) counts;
    struct map indexes; /* by kind and number; index + 1 */
};

void undecoded_count(struct undecoded *undecoded, enum undecoded_kind kind, uint32_t number);
/* Counts each field of the message that the schema lacks. */
void undecoded_count_fields(struct undecoded *undecoded, enum undecoded_kind kind,
                            const ProtobufCMessage *message);
/* Moves the counts into the profile's findings. */
void undecoded_settle(struct undecoded *undecoded, struct profile *profile);
void undecoded_free(struct undecoded *undecoded);
