#include "symbols/binaries.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "symbols/binary_parts.h"
#include "symbols/search.h"

struct answer {
    struct binary *binary;
    char *reason;
};

/* The files that a running process had at a path. */
struct adoption {
    char *path;
    struct image *code, *names;
};

struct binaries {
    struct shelf shelf;
    struct catalog catalog;
    struct downloader *downloader;
    bool has_tried_downloader;
    const atomic_bool *cancel;
    VECTOR(struct binary *) opened;
    VECTOR(struct adoption) adoptions;
    struct pool questions;
    VECTOR(struct answer) answers; /* by question */
};

struct binaries *binaries_create(void) {
    return memory_zeroed(1, sizeof(struct binaries));
}

static void forget_answers(struct binaries *binaries) {
    vector_each (answer, &binaries->answers)
        free(answer->reason);
    vector_free(&binaries->answers);
}

void binaries_free(struct binaries *binaries) {
    if (!binaries)
        return;
    forget_answers(binaries);
    pool_free(&binaries->questions);
    vector_each (adoption, &binaries->adoptions)
        free(adoption->path);
    vector_free(&binaries->adoptions);
    vector_each (binary, &binaries->opened)
        binary_free(*binary);
    vector_free(&binaries->opened);
    downloader_free(binaries->downloader);
    catalog_free(&binaries->catalog);
    shelf_free(&binaries->shelf);
    free(binaries);
}

bool binaries_add_path(struct binaries *binaries, const char *path, struct error *error) {
    forget_answers(binaries);
    return catalog_add_path(&binaries->catalog, path, error);
}

void binaries_set_cancel(struct binaries *binaries, const atomic_bool *cancel) {
    binaries->cancel = cancel;
}

static struct search begin_search(struct binaries *binaries, const struct binary_wanted *wanted) {
    catalog_read_folders(&binaries->catalog, binaries->cancel);
    return (struct search){&binaries->shelf, &binaries->catalog, wanted, .root = ""};
}

static struct binary *binary_found(struct binaries *binaries, const struct search *search) {
    struct image *code = search->code ? search->code : search->names;
    vector_each (binary, &binaries->opened)
        if (binary_is_made_of(*binary, code, search->names))
            return *binary;
    vector_push(&binaries->opened, binary_create(code, search->names));
    return vector_last(&binaries->opened);
}

/* The newest wins, for a path that has held several files with no build id. */
static void recall_adoption(const struct binaries *binaries, struct search *search) {
    const struct binary_wanted *wanted = search->wanted;
    bool has_id = build_id_is_known(wanted->build_id);
    for (size_t i = binaries->adoptions.count; i-- > 0 && !search->names;) {
        const struct adoption *adoption = &binaries->adoptions.items[i];
        if (has_id ? build_id_equals(adoption->code->build_id, wanted->build_id)
                   : strcmp(adoption->path, wanted->path) == 0) {
            search_accept(search, adoption->code);
            search_accept(search, adoption->names);
        }
    }
}

static struct answer seek(struct binaries *binaries, const struct binary_wanted *wanted) {
    struct search search = begin_search(binaries, wanted);
    recall_adoption(binaries, &search);
    search_on_disk(&search);
    if (!binaries->has_tried_downloader)
        binaries->downloader = downloader_create();
    binaries->has_tried_downloader = true;
    if (binaries->downloader)
        search_servers(&search, binaries->downloader, binaries->cancel);
    if (search.names)
        return (struct answer){.binary = binary_found(binaries, &search)};
    struct error reason;
    search_explain(&search, &reason);
    return (struct answer){.reason = memory_text(reason.message)};
}

struct binary *binaries_find(struct binaries *binaries, const struct binary_wanted *wanted,
                             struct error *error) {
    struct binary_wanted asked = *wanted;
    asked.build_id = wanted->build_id ? wanted->build_id : "";
    const char *start = strstr(wanted->path, ".apk!0x");
    char *archive = NULL;
    if (start) {
        asked.path = archive = memory_format("%.*s.apk", (int)(start - wanted->path), wanted->path);
        asked.archive_offset = strtoull(strchr(start, '!') + 1, NULL, 16);
    } else if (!text_ends_with(asked.path, ".apk")) {
        asked.archive_offset = 0;
    }
    char *question = memory_format("%d %d %" PRIx64 " %s %s", asked.is_local, asked.machine,
                                   asked.archive_offset, asked.build_id, asked.path);
    string_id id = pool_intern_text(&binaries->questions, question);
    free(question);
    vector_extend(&binaries->answers, (size_t)id + 1);
    struct answer *answer = &binaries->answers.items[id];
    if (answer->binary && binary_was_overwritten(answer->binary))
        *answer = (struct answer){.reason = memory_text("its file was overwritten while in use")};
    if (!answer->binary && !answer->reason) {
        *answer = seek(binaries, &asked);
        if (binaries->cancel && *binaries->cancel) {
            free(answer->reason);
            *answer = (struct answer){0};
        }
    }
    free(archive);
    if (!answer->binary)
        error_set(error, "%s", answer->reason ? answer->reason : "the search was cancelled");
    return answer->binary;
}

/* Joins an image with its debug file. */
static struct search complete(struct binaries *binaries, struct image *image, const char *root) {
    struct binary_wanted wanted = {image->path, image->build_id, .is_local = true};
    struct search search = begin_search(binaries, &wanted);
    search.root = root;
    search_accept(&search, image);
    search_on_disk(&search);
    search.wanted = NULL;
    return search;
}

struct binary *binaries_open(struct binaries *binaries, const char *path, struct error *error) {
    struct image *image = shelf_open(&binaries->shelf, path, NULL, 0, error);
    if (!image)
        return NULL;
    struct search search = complete(binaries, image, "");
    return binary_found(binaries, &search);
}

static struct binary *adopt(struct binaries *binaries, int fd, const char *path, const char *root,
                            struct error *error) {
    struct image *image = shelf_open_descriptor(&binaries->shelf, fd, path, error);
    close(fd);
    if (!image)
        return NULL;
    vector_each (adoption, &binaries->adoptions)
        if (adoption->code == image && strcmp(adoption->path, path) == 0)
            return binary_found(binaries,
                                &(struct search){.code = image, .names = adoption->names});
    struct search search = complete(binaries, image, root);
    search.code = image;
    vector_push(&binaries->adoptions, (struct adoption){memory_text(path), image, search.names});
    forget_answers(binaries);
    return binary_found(binaries, &search);
}

struct binary *binaries_adopt(struct binaries *binaries, int fd, const char *path,
                              struct error *error) {
    return adopt(binaries, fd, path, "", error);
}

struct binary *binaries_adopt_from(struct binaries *binaries, int fd, const char *path, int64_t pid,
                                   struct error *error) {
    char *root = memory_format("/proc/%" PRId64 "/root", pid);
    struct binary *binary = adopt(binaries, fd, path, access(root, X_OK) == 0 ? root : "", error);
    free(root);
    return binary;
}

struct binary *binaries_given(struct binaries *binaries, size_t index) {
    for (size_t i = 0; i < binaries->catalog.entries.count; i++) {
        struct catalog_entry entry = binaries->catalog.entries.items[i];
        if (entry.is_given && index-- == 0)
            return binaries_open(binaries, entry.path, NULL);
    }
    return NULL;
}
