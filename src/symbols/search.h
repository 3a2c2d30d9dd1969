/* Where the files of one module are sought, and which of them may be believed. */
#pragma once

#include "symbols/binaries.h"
#include "symbols/catalog.h"
#include "symbols/downloader.h"
#include "symbols/shelf.h"

struct search {
    struct shelf *shelf;
    const struct catalog *catalog;
    const struct binary_wanted *wanted;
    const char *root; /* before this machine's paths: "", or a process's /proc/PID/root */
    /* The best so far, which may be one image. */
    struct image *code, *names;
    struct error refusal; /* why a likely file was not taken; else empty */
};

/* Takes an image that is known to be the module's. */
void search_accept(struct search *search, struct image *image);
/* Looks for the module's file, unless one was accepted, and then for its debug file. */
void search_on_disk(struct search *search);
/* Asks for what is still missing. */
void search_servers(struct search *search, struct downloader *downloader,
                    const atomic_bool *cancel);
/* Why nothing was found, and what to do. */
void search_explain(const struct search *search, struct error *error);
