/* The fields of a protobuf message, one at a time, where protobuf-c would need the whole of it. */
#pragma once

#include <endian.h>
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct wire {
    const uint8_t *at, *end;
};

struct wire_field {
    uint64_t number;
    uint64_t value;       /* a varint, or the size of `bytes` */
    const uint8_t *bytes; /* NULL for a varint */
    bool is_delimited;    /* the bytes are no fixed-size number */
};

enum {
    WIRE_LONGEST_VARINT = 10
};

__attribute__((always_inline)) static inline bool wire_read_varint(struct wire *wire,
                                                                   uint64_t *value) {
    if (wire->at < wire->end && *wire->at < 0x80) {
        *value = *wire->at++;
        return true;
    }
    uint64_t sum = 0;
    /* Up to eight bytes with no branch on their number, which a processor could not predict. */
    if (wire->end - wire->at >= (ptrdiff_t)sizeof sum) {
        memcpy(&sum, wire->at, sizeof sum);
        uint64_t ends = ~le64toh(sum) & 0x8080808080808080;
        sum = le64toh(sum) & (ends ^ (ends - 1)) & 0x7f7f7f7f7f7f7f7f;
        sum = (sum & 0x007f007f007f007f) | (sum & 0x7f007f007f007f00) >> 1;
        sum = (sum & 0x00003fff00003fff) | (sum & 0x3fff00003fff0000) >> 2;
        if (ends) {
            *value = (sum & 0x0fffffff) | (sum >> 32) << 28;
            wire->at += __builtin_ctzll(ends) / 8 + 1;
            return true;
        }
        sum = 0;
    }
    for (int shift = 0; shift < 7 * WIRE_LONGEST_VARINT && wire->at < wire->end; shift += 7) {
        uint8_t byte = *wire->at++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = sum;
            return true;
        }
    }
    return false;
}

/* Fails on a field that is malformed or runs past the end. */
__attribute__((always_inline)) static inline bool wire_read_field(struct wire *wire,
                                                                  struct wire_field *field) {
    uint64_t tag;
    if (!wire_read_varint(wire, &tag) || !(field->number = tag >> 3))
        return false;
    field->is_delimited = (tag & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    switch (tag & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        field->bytes = NULL;
        return wire_read_varint(wire, &field->value);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        if (!wire_read_varint(wire, &field->value))
            return false;
        break;
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        field->value = sizeof(uint64_t);
        break;
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        field->value = sizeof(uint32_t);
        break;
    default:
        return false;
    }
    if (field->value > (uint64_t)(wire->end - wire->at))
        return false;
    field->bytes = wire->at;
    wire->at += field->value;
    return true;
}
