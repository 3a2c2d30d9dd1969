#include "device/adb/handshake.h"

#include <string.h>

#include "base/clock.h"
#include "device/adb/keys.h"
#include "device/adb/packet.h"

enum {
    PROTOCOL_VERSION = 0x01000001,
    LEAST_PAYLOAD_LIMIT = 4096,
};

enum authorisation_step {
    STEP_TOKEN = 1,
    STEP_SIGNATURE,
    STEP_PUBLIC_KEY,
};

struct handshake {
    const struct device *device;
    const struct channel *channel;
    struct buffer received;
    adb_keys keys;
    size_t keys_tried;
    bool is_prompting;
    int64_t deadline_ns;
};

static bool send_packet(struct handshake *handshake, struct adb_packet packet,
                        struct error *error) {
    struct buffer bytes = {0};
    adb_packet_append(&bytes, packet);
    bool is_sent = channel_write(handshake->channel, bytes.bytes, bytes.size, error);
    buffer_free(&bytes);
    handshake->deadline_ns = clock_now_ns() + channel_patience_ns();
    return is_sent;
}

static bool receive_packet(struct handshake *handshake, struct adb_packet *packet,
                           struct error *error) {
    const struct channel *channel = handshake->channel;
    struct buffer *received = &handshake->received;
    received->size = 0;
    if (clock_now_ns() > handshake->deadline_ns)
        return channel_report_silence(channel->peer, error);
    if (!channel_read(channel, received, ADB_HEADER_BYTES, handshake->deadline_ns, error))
        return false;
    if (!adb_packet_parse(received->bytes, packet))
        return channel_report_nonsense(channel, error);
    bool is_whole = channel_read(channel, received, packet->size, handshake->deadline_ns, error);
    packet->payload = received->bytes + ADB_HEADER_BYTES;
    return is_whole;
}

static bool offer_key(struct handshake *handshake, struct error *error) {
    char *text = adb_key_public_text(handshake->keys.items[0]);
    bool is_sent = send_packet(
        handshake, (struct adb_packet){ADB_AUTHORISE, STEP_PUBLIC_KEY, 0, strlen(text) + 1, text},
        error);
    free(text);
    const struct device *device = handshake->device;
    device_notify(device, "%s does not know this computer yet: accept the prompt on the phone.",
                  device->id);
    handshake->is_prompting = true;
    handshake->deadline_ns +=
        device->options.is_attended ? 60 * NS_PER_SECOND : channel_patience_ns();
    return is_sent;
}

/* A device rejects a signature by sending a new token, for the next key. */
static bool answer_token(struct handshake *handshake, const struct adb_packet *token,
                         struct error *error) {
    if (token->first != STEP_TOKEN || token->size != ADB_TOKEN_BYTES)
        return channel_report_nonsense(handshake->channel, error);
    if (!handshake->keys.count && !adb_keys_load(&handshake->keys, error))
        return false;
    if (handshake->keys_tried == handshake->keys.count)
        return handshake->is_prompting || offer_key(handshake, error);
    uint8_t signature[ADB_SIGNATURE_BYTES];
    EVP_PKEY *key = handshake->keys.items[handshake->keys_tried++];
    return adb_key_sign(key, token->payload, signature, error) &&
           send_packet(
               handshake,
               (struct adb_packet){ADB_AUTHORISE, STEP_SIGNATURE, 0, sizeof signature, signature},
               error);
}

static bool refuse_tls(const struct device *device, struct error *error) {
    return error_set(error,
                     "%s demands TLS, as Wireless debugging does, so it needs the adb server:\n"
                     "  adb pair HOST:PAIRING_PORT   (once, with the code on the phone)\n"
                     "  adb connect %s\n"
                     "Then use --device %s.",
                     device->id, device->address, device->address);
}

static bool converse(struct handshake *handshake, size_t *payload_limit, struct error *error) {
    static const char banner[] = "host::features=shell_v2,cmd";
    struct adb_packet packet = {ADB_CONNECT, PROTOCOL_VERSION, ADB_MOST_PAYLOAD_BYTES,
                                sizeof banner - 1, banner};
    if (!send_packet(handshake, packet, error))
        return false;
    /* Other packets are passed over: on USB they can be left from the previous owner. */
    while (receive_packet(handshake, &packet, error)) {
        if (packet.command == ADB_CONNECT) {
            *payload_limit = MIN(MAX(packet.second, LEAST_PAYLOAD_LIMIT), ADB_MOST_PAYLOAD_BYTES);
            return true;
        }
        if (packet.command == ADB_START_TLS)
            return refuse_tls(handshake->device, error);
        if (packet.command == ADB_AUTHORISE && !answer_token(handshake, &packet, error))
            return false;
    }
    if (handshake->is_prompting)
        error_set(error,
                  "%s is unauthorized: unlock it, accept the prompt on the phone to allow USB "
                  "debugging, and try again.",
                  handshake->device->id);
    return false;
}

bool adb_shake_hands(const struct device *device, const struct channel *channel,
                     size_t *payload_limit, struct error *error) {
    struct handshake handshake = {device, channel};
    bool is_connected = converse(&handshake, payload_limit, error);
    adb_keys_free(&handshake.keys);
    buffer_free(&handshake.received);
    return is_connected;
}
