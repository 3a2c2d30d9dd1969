/* What the agent inside a program and the recorder agree on.
 *
 * Each process makes a ring in shared memory, hands it to the recorder over an abstract Unix socket
 * and keeps no descriptor. What is in the ring outlives the process, however that ends.
 *
 * An abstract socket belongs to one network namespace. For a process that enters another, the
 * recorder listens on a file too, but only once asked, since a killed recorder leaves it behind. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define AGENT_LIBRARY "libstacktop-agent.so"
/* Holds the settings: each number of struct agent_settings in hex, followed by a comma. */
#define AGENT_VARIABLE "STACKTOP_AGENT"
/* enum agent_attach_result AGENT_ATTACH(const char *settings), for a process that was running. */
#define AGENT_ATTACH "stacktop_agent_attach"

enum {
    AGENT_VERSION = 2,
    AGENT_MOST_FRAMES = 8192,
    AGENT_NAME_BYTES = 16,
    AGENT_MOST_RECORD_WORDS = AGENT_MOST_FRAMES + 8,
    AGENT_RING_WORDS = 1 << 19,
    AGENT_PATIENCE_MS = 2000, /* for a recorder that reads nothing, before records are dropped */
};

struct agent_settings {
    uint64_t version;
    uint64_t address;        /* names the socket, which every user can see */
    uint64_t secret;         /* so only those who know this are heard */
    uint64_t file_address;   /* names the socket's file, which nobody can foresee */
    uint64_t interval_bytes; /* 0 leaves the heap alone */
    uint64_t period_ns;      /* 0 starts no timers */
    uint64_t seed;
};

#define AGENT_SETTING_COUNT (sizeof(struct agent_settings) / sizeof(uint64_t))

enum agent_attach_result {
    AGENT_ATTACHED,
    AGENT_IS_BUSY, /* another recorder is listening to it */
    AGENT_CANNOT_CONNECT,
};

enum agent_hello_flags {
    HELLO_FORKED = 1,        /* a new process, rather than a new program in an old one */
    HELLO_OWN_ALLOCATOR = 2, /* the program itself defines malloc, so the agent is bypassed */
};

/* The one message on a connection. It carries the ring's descriptor. */
struct agent_hello {
    uint64_t secret, flags;
    char name[AGENT_NAME_BYTES];
};

/* A record starts with a word that has its length in words, and its kind in the upper half. */
enum agent_record {
    RECORD_PENDING,    /* still being written */
    RECORD_NOTHING,    /* withdrawn */
    RECORD_ALLOCATION, /* address, size, stack */
    RECORD_FREE,       /* address */
    RECORD_SAMPLE,     /* boot time, tid, periods, the thread's name, stack */
    RECORD_MAPPING,    /* a line of /proc/self/maps and a NUL, before any stack that needs it */
    RECORD_EXEC,       /* the program about to be run, and a NUL */
};

/* A stack is one of these, and then return addresses from the innermost on. */
enum agent_stack_end {
    STACK_WHOLE,
    STACK_TOO_DEEP,
    STACK_BROKEN,
};

enum agent_file_request {
    FILE_UNASKED,
    FILE_ASKED,
    FILE_ANSWERED, /* or waited for in vain */
};

/* Any thread or signal handler writes: it advances `reserved`, stores a pending first word, fills
 * the record and then stores its kind. The recorder zeroes what it has read. Positions count words
 * and never wrap. */
struct agent_ring {
    _Alignas(64) _Atomic uint64_t reserved;
    _Alignas(64) _Atomic uint64_t consumed;
    _Alignas(64) _Atomic uint64_t is_stopped;
    _Atomic uint64_t dropped_heap_records, dropped_samples;
    /* A child that has no ring of its own writes these two in its parent's. */
    _Atomic uint64_t file_request;
    _Atomic uint64_t has_missed_program;
    _Alignas(4096) uint64_t words[AGENT_RING_WORDS];
};

/* Returns the length of the address. Safe in a signal handler. */
static inline socklen_t agent_socket_address(const struct agent_settings *settings, bool is_file,
                                             struct sockaddr_un *address) {
    *address = is_file ? (struct sockaddr_un){AF_UNIX, "/tmp/stacktop-"}
                       : (struct sockaddr_un){AF_UNIX, "\0stacktop-"};
    size_t length = 1 + strlen(address->sun_path + 1);
    uint64_t number = is_file ? settings->file_address : settings->address;
    for (int shift = 0; shift < 64; shift += 4)
        address->sun_path[length++] = "0123456789abcdef"[number >> shift & 15];
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}
