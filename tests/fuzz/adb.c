/* adb's protocols, against a peer on a thread of this program that answers with the input. The
 * input's first byte picks a request, and REPLY_MARK ends each reply. */
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "device/adb/adb.h"
#include "device/adb/packet.h"
#include "device/adb/server.h"
#include "device/stored.h"
#include "fuzz.h"

#define REPLY_MARK "\n~~\n"
#define SERVER_PATH "adb-server"

struct peer {
    int listener;
    const uint8_t *rest, *end;
    void (*answer)(struct peer *peer, int fd);
    pthread_t thread;
};

static struct buffer take_reply(struct peer *peer) {
    const uint8_t *mark =
        memmem(peer->rest, (size_t)(peer->end - peer->rest), REPLY_MARK, strlen(REPLY_MARK));
    struct buffer reply = {0};
    buffer_append(&reply, peer->rest, (size_t)((mark ? mark : peer->end) - peer->rest));
    peer->rest = mark ? mark + strlen(REPLY_MARK) : peer->end;
    return reply;
}

/* Frees the bytes. */
static void say(int fd, struct buffer bytes) {
    send(fd, bytes.bytes, bytes.size, MSG_NOSIGNAL);
    buffer_free(&bytes);
}

static void answer_as_server(struct peer *peer, int fd) {
    say(fd, take_reply(peer));
}

/* The reply is a command's output, in sound framing. */
static void answer_as_shell(struct peer *peer, int fd) {
    struct buffer output = take_reply(peer), framed = {0};
    buffer_append_text(&framed, "OKAYOKAY\1");
    adb_append_u32(&framed, (uint32_t)output.size);
    buffer_append(&framed, output.bytes, output.size);
    buffer_append(&framed, "\3\1\0\0\0\0", 6);
    buffer_free(&output);
    say(fd, framed);
}

/* Returns the id of the first stream that the host opens. */
static uint32_t await_stream(int fd) {
    uint8_t header[ADB_HEADER_BYTES], payload[4096];
    struct adb_packet packet;
    while (recv(fd, header, sizeof header, MSG_WAITALL) == sizeof header &&
           adb_packet_parse(header, &packet)) {
        if (packet.command == ADB_OPEN)
            return packet.first;
        if (packet.size)
            recv(fd, payload, MIN(packet.size, sizeof payload), MSG_WAITALL);
    }
    return 0;
}

/* The first reply is the handshake. In the second, the host's ids count from that of its stream. */
static void answer_as_daemon(struct peer *peer, int fd) {
    struct buffer greeting = take_reply(peer);
    adb_packet_append(&greeting, (struct adb_packet){ADB_CONNECT});
    say(fd, greeting);
    uint32_t id = await_stream(fd);
    struct buffer packets = take_reply(peer);
    struct adb_packet packet;
    for (size_t at = 0;
         at + ADB_HEADER_BYTES <= packets.size && adb_packet_parse(packets.bytes + at, &packet);
         at += ADB_HEADER_BYTES + packet.size)
        memcpy(packets.bytes + at + 8, &(uint32_t){htole32(packet.second + id)}, sizeof id);
    say(fd, packets);
}

static void *serve(void *context) {
    struct peer *peer = context;
    for (int fd; (fd = accept(peer->listener, NULL, NULL)) >= 0; close(fd)) {
        peer->answer(peer, fd);
        shutdown(fd, SHUT_WR);
        for (char unwanted[4096]; recv(fd, unwanted, sizeof unwanted, 0) > 0;)
            continue;
    }
    return NULL;
}

static void start_peer(struct peer *peer, const struct fuzz_input *input, struct sockaddr *address,
                       socklen_t size) {
    peer->rest = input->bytes + 1;
    peer->end = input->bytes + input->size;
    peer->listener = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(peer->listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(peer->listener, address, size) != 0 || listen(peer->listener, 4) != 0 ||
        getsockname(peer->listener, address, &size) != 0 ||
        pthread_create(&peer->thread, NULL, serve, peer) != 0) {
        perror("cannot start the peer");
        abort();
    }
}

static void stop_peer(struct peer *peer) {
    shutdown(peer->listener, SHUT_RDWR);
    pthread_join(peer->thread, NULL);
    close(peer->listener);
}

static bool keep_bytes(void *content, const void *bytes, size_t size, struct error *error) {
    buffer_append(content, bytes, size);
    return true;
}

static void make_request(struct device *device, uint8_t choice) {
    struct error error;
    struct buffer content = {0};
    stored_files files = {0};
    device_processes processes = {0};
    switch (choice % 6) {
    case 0:
        device_list_processes(device, &processes, &error);
        break;
    case 1:
        free(device_ask(device, &(struct device_command){.script = "id"}, &error));
        break;
    case 2:
    case 3:
        device_pull(device, "/file", keep_bytes, &content, &error);
        break;
    case 4:
        stored_list_folder(device, "/folder", &files, &error);
        break;
    default:
        stored_list(device, &files, &error);
    }
    buffer_free(&content);
    stored_files_free(&files);
    device_processes_free(&processes);
}

static void use_device(const char *id, uint8_t choice) {
    struct device *device = device_open(id, NULL, &(struct error){0});
    if (device)
        make_request(device, choice);
    device_close(device);
}

void fuzz_adb_wire(struct fuzz_input *input) {
    if (!input->size)
        return;
    struct peer peer = {.answer = answer_as_daemon};
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    start_peer(&peer, input, (struct sockaddr *)&address, sizeof address);
    char *id = memory_format("tcp:127.0.0.1:%d", ntohs(address.sin_port));
    use_device(id, *input->bytes);
    free(id);
    stop_peer(&peer);
}

static void use_server(const struct fuzz_input *input, struct peer peer, uint8_t choice) {
    struct sockaddr_un address = {AF_UNIX, SERVER_PATH};
    unlink(SERVER_PATH);
    setenv("ADB_SERVER_SOCKET", "localfilesystem:" SERVER_PATH, true);
    start_peer(&peer, input, (struct sockaddr *)&address, sizeof address);
    if (choice == 'L') {
        device_entries entries = {0};
        adb_server_list(&entries, NULL, &(struct error){0});
        device_entries_free(&entries);
    } else {
        use_device("serial", choice);
    }
    stop_peer(&peer);
}

void fuzz_adb_server(struct fuzz_input *input) {
    if (input->size)
        use_server(input, (struct peer){.answer = answer_as_server}, *input->bytes);
}

void fuzz_adb_shell(struct fuzz_input *input) {
    if (input->size)
        use_server(input, (struct peer){.answer = answer_as_shell}, 0);
}
