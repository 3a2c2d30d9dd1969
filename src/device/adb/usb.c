/* Carries packets between a socket and a phone's bulk endpoints, with a thread for each way. */
#include "device/adb/usb.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "device/adb/packet.h"
#include "device/adb/state.h"
#include "device/adb/usb_find.h"
#include "device/private.h"

enum {
    DRAIN_TIMEOUT_MS = 10,
    /* Room for a payload that is rounded up to whole USB packets. */
    BUFFER_BYTES = ADB_HEADER_BYTES + ADB_MOST_PAYLOAD_BYTES + UINT16_MAX,
};

struct adb_usb {
    libusb_context *context;
    libusb_device_handle *handle;
    struct usb_phone phone; /* only its numbers stay valid */
    int fd;
    pthread_t reader, writer;
    bool is_claimed, has_reader, has_writer;

    pthread_mutex_t lock; /* orders submitting `reading` against cancelling it */
    struct libusb_transfer *reading;
    bool is_closing;
};

static void note_completion(struct libusb_transfer *transfer) {
    *(int *)transfer->user_data = true;
}

/* Waits for as long as the phone is quiet. Returns the size of the transfer, or -1.
 * A read that ends inside a USB packet can overflow, and a phone does not mark the end of a
 * payload. So a read asks for exactly the USB packets that `size` bytes fill. */
static int read_bulk(struct adb_usb *usb, uint8_t *bytes, size_t size) {
    size_t unit = usb->phone.packet_bytes, capacity = (size + unit - 1) / unit * unit;
    int is_complete = false;
    pthread_mutex_lock(&usb->lock);
    libusb_fill_bulk_transfer(usb->reading, usb->handle, usb->phone.in_endpoint, bytes,
                              (int)capacity, note_completion, &is_complete, 0);
    bool is_submitted = !usb->is_closing && libusb_submit_transfer(usb->reading) == 0;
    pthread_mutex_unlock(&usb->lock);
    while (is_submitted && !is_complete) {
        int status = libusb_handle_events_completed(usb->context, &is_complete);
        if (status != 0 && status != LIBUSB_ERROR_INTERRUPTED)
            libusb_cancel_transfer(usb->reading);
    }
    return is_submitted && usb->reading->status == LIBUSB_TRANSFER_COMPLETED
               ? usb->reading->actual_length
               : -1;
}

/* A payload of another length than its header says would shift all that follows. */
static bool read_packet(struct adb_usb *usb, uint8_t *bytes) {
    struct adb_packet packet;
    int count = read_bulk(usb, bytes, ADB_HEADER_BYTES);
    /* A stray transfer is empty, or left from the previous owner. */
    if (count != ADB_HEADER_BYTES || !adb_packet_parse(bytes, &packet))
        return count >= 0;
    return (!packet.size ||
            read_bulk(usb, bytes + ADB_HEADER_BYTES, packet.size) == (int)packet.size) &&
           file_write_all(usb->fd, bytes, ADB_HEADER_BYTES + packet.size);
}

static void *carry_from_phone(void *argument) {
    struct adb_usb *usb = argument;
    uint8_t *bytes = memory_resize(NULL, BUFFER_BYTES, 1);
    while (read_packet(usb, bytes))
        continue;
    shutdown(usb->fd, SHUT_WR);
    free(bytes);
    return NULL;
}

static bool write_bulk(struct adb_usb *usb, uint8_t *bytes, size_t size) {
    /* To libusb, a timeout of 0 is none. */
    unsigned timeout_ms = (unsigned)MAX(2 * channel_patience_ns() / NS_PER_MS, 1);
    int count;
    return libusb_bulk_transfer(usb->handle, usb->phone.out_endpoint, bytes, (int)size, &count,
                                timeout_ms) == 0 &&
           count == (int)size;
}

/* MSG_WAITALL would not do: Ctrl-Z cuts it short. */
static bool receive_all(int fd, uint8_t *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(recv(fd, bytes + done, size - done, 0));
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

/* adbd wants the header as a transfer of its own, and an empty one after a payload that ends on a
 * whole USB packet. */
static bool write_packet(struct adb_usb *usb, uint8_t *bytes) {
    struct adb_packet packet;
    uint8_t *payload = bytes + ADB_HEADER_BYTES;
    if (!receive_all(usb->fd, bytes, ADB_HEADER_BYTES) || !adb_packet_parse(bytes, &packet) ||
        !receive_all(usb->fd, payload, packet.size) || !write_bulk(usb, bytes, ADB_HEADER_BYTES))
        return false;
    return !packet.size || (write_bulk(usb, payload, packet.size) &&
                            (packet.size % usb->phone.packet_bytes || write_bulk(usb, payload, 0)));
}

static void *carry_to_phone(void *argument) {
    struct adb_usb *usb = argument;
    uint8_t *bytes = memory_resize(NULL, BUFFER_BYTES, 1);
    while (write_packet(usb, bytes))
        continue;
    shutdown(usb->fd, SHUT_RDWR);
    free(bytes);
    return NULL;
}

/* What the previous owner left unread could pass for the answer to our greeting. */
static void drain(struct adb_usb *usb) {
    uint8_t bytes[16 << 10];
    int64_t deadline_ns = clock_now_ns() + NS_PER_SECOND;
    int count;
    do {
        count = 0;
        libusb_bulk_transfer(usb->handle, usb->phone.in_endpoint, bytes, sizeof bytes, &count,
                             DRAIN_TIMEOUT_MS);
    } while (count > 0 && clock_now_ns() < deadline_ns);
}

static bool claim(struct adb_usb *usb, const struct usb_phone *phone, const char *name,
                  struct error *error) {
    usb->phone = *phone;
    int status = libusb_open(phone->device, &usb->handle);
    if (status == 0)
        status = libusb_claim_interface(usb->handle, phone->interface);
    usb->is_claimed = status == 0;
    if (usb->is_claimed)
        return true;
    char *problem = status == LIBUSB_ERROR_BUSY ? usb_phone_explain_busy(phone, name)
                    : status == LIBUSB_ERROR_ACCESS
                        ? adb_state_explain(name, "no permissions")
                        : memory_format("cannot open %s on USB: %s. Plug it in again.", name,
                                        libusb_strerror(status));
    error_set(error, "%s", problem);
    free(problem);
    return false;
}

static bool find_and_claim(struct adb_usb *usb, const char *name, struct error *error) {
    usb_phones phones = {0};
    if (libusb_init(&usb->context) == 0)
        phones = usb_phones_find(usb->context);
    else
        usb->context = NULL;
    const struct usb_phone *chosen = NULL;
    size_t matches = 0;
    vector_each (phone, &phones) {
        if (strcmp(name, phone->serial) == 0 || strcmp(name, phone->port) == 0) {
            chosen = phone;
            matches++;
        }
    }
    if (matches == 1)
        claim(usb, chosen, name, error);
    else if (matches)
        error_set(error,
                  "more than one device has the serial %s: use an id from 'stacktop devices'.",
                  name);
    else if (strchr(name, ':'))
        error_set(error,
                  "device %s was not found: no adb server has it. To connect without one, use "
                  "--device tcp:%s",
                  name, name);
    else
        error_set(error,
                  "device %s was not found on USB, and no adb server has it. Check its cable and "
                  "that USB debugging is on; 'stacktop devices' lists what is attached.",
                  name);
    usb_phones_free(&phones);
    return usb->is_claimed;
}

static bool start_carrying(struct adb_usb *usb, int *fd, struct error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno(error, "cannot make a socket");
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){ADB_MOST_PAYLOAD_BYTES}, sizeof(int));
    usb->fd = ends[1];
    libusb_clear_halt(usb->handle, usb->phone.in_endpoint);
    libusb_clear_halt(usb->handle, usb->phone.out_endpoint);
    drain(usb);
    usb->has_reader = thread_start(&usb->reader, carry_from_phone, usb, error);
    usb->has_writer = usb->has_reader && thread_start(&usb->writer, carry_to_phone, usb, error);
    if (usb->has_writer)
        *fd = ends[0];
    else
        close(ends[0]);
    return usb->has_writer;
}

struct adb_usb *adb_usb_open(const char *name, int *fd, struct error *error) {
    struct adb_usb *usb = memory_zeroed(1, sizeof *usb);
    usb->fd = -1;
    usb->reading = memory_check(libusb_alloc_transfer(0));
    pthread_mutex_init(&usb->lock, NULL);
    if (find_and_claim(usb, name, error) && start_carrying(usb, fd, error))
        return usb;
    adb_usb_close(usb);
    return NULL;
}

void adb_usb_close(struct adb_usb *usb) {
    if (!usb)
        return;
    /* The writer ends by itself, once it has sent what the closed socket still held. */
    if (usb->has_writer)
        pthread_join(usb->writer, NULL);
    pthread_mutex_lock(&usb->lock);
    usb->is_closing = true;
    if (usb->reading->dev_handle)
        libusb_cancel_transfer(usb->reading);
    pthread_mutex_unlock(&usb->lock);
    if (usb->has_reader)
        pthread_join(usb->reader, NULL);
    libusb_free_transfer(usb->reading);
    if (usb->is_claimed)
        libusb_release_interface(usb->handle, usb->phone.interface);
    if (usb->handle)
        libusb_close(usb->handle);
    if (usb->context)
        libusb_exit(usb->context);
    if (usb->fd >= 0)
        close(usb->fd);
    pthread_mutex_destroy(&usb->lock);
    free(usb);
}
