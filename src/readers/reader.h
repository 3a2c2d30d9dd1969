/* Reads a profile of any format: unwraps it, recognises it by its content, and drives its reader.
 */
#pragma once

#include "readers/format.h"

struct reader;

/* `file_fd` is the input when that can be read by offset, else -1. The context outlives the reader.
 */
struct reader *reader_open(const struct read_context *context, int file_fd);
void reader_close(struct reader *reader);

bool reader_feed(struct reader *reader, const uint8_t *bytes, size_t size, struct error *error);
/* Says that a live input has nothing more for now, so that a short start is not held back. */
bool reader_idle(struct reader *reader, struct error *error);
/* False once feeding is of no use, as when the format will read `file_fd` itself. */
bool reader_wants_bytes(const struct reader *reader);
bool reader_finish(struct reader *reader, struct error *error);
