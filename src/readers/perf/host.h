/* Whether what a recording names is what this machine has now. A wrong name is worse than none,
 * so a file without a build id is trusted only on other evidence. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum likeness {
    LIKENESS_UNKNOWN,
    LIKENESS_SAME,
    LIKENESS_OTHER,
};

/* What is known of where and when a recording was made. Zeroed is nothing. */
struct provenance {
    enum likeness host, kernel_release;
    int64_t written_ns; /* on the wall clock; 0 for a stream */
    bool has_matching_file;
};

void host_note_input(struct provenance *provenance, const char *path);
void host_note_name(struct provenance *provenance, const char *host_name);
void host_note_release(struct provenance *provenance, const char *release);

static inline bool host_made_recording(const struct provenance *provenance) {
    return provenance->host == LIKENESS_SAME ||
           (provenance->host == LIKENESS_UNKNOWN && provenance->has_matching_file);
}

/* Whether the file at `path` is the one that was mapped. Either number is 0 when unknown. */
bool host_has_file(struct provenance *provenance, const char *path, uint64_t inode,
                   uint64_t generation);
/* `build_id` is "" when unknown. */
enum likeness host_compare_kernel(const struct provenance *provenance, const char *build_id);
/* Whether this machine made the recording, and has run ever since. */
bool host_booted_before(const struct provenance *provenance);
/* When a regular file was last written, on the wall clock; else 0. */
int64_t host_modified_ns(const char *path);
