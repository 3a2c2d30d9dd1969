/* Captures that can be opened: the user's recent ones, and the traces that phones hold. */
#pragma once

#include "capture/recent.h"
#include "device/stored.h"
#include "ui/toolkit/list.h"

struct history_item {
    const char *path;
    const char *device_id; /* NULL on this machine */
    int64_t size_bytes, modified_unix_seconds;
    enum capture_condition condition;
};

/* Zeroed is empty. */
struct history {
    recent_captures recent;
    VECTOR(struct history_item) items;
    struct list list;
    char *selected_path;
};

/* Between these two, add the phones' files, which must last until the next history_begin(). The
 * cursor stays on its file. */
void history_begin(struct history *history);
void history_add(struct history *history, const char *device_id, const stored_files *files);
void history_end(struct history *history);

/* Call after moving the list's cursor. Returns the item under it, or NULL. */
const struct history_item *history_select(struct history *history);
void history_draw(struct history *history, struct canvas *canvas, struct box box);
void history_free(struct history *history);
