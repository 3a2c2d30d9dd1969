/* Function names of C++, Rust, Java and Go, made shorter. Any thread may call. */
#pragma once

#include "base/buffer.h"

/* Appends the name, made printable, within `width` cells. Until it fits, it loses its parameters,
 * then its template arguments, then its scopes from the outermost, and last it is cut. */
void names_append_shortened(struct buffer *out, const char *name, int width);
/* Appends the name with every template or generic argument list left out. */
void names_append_without_templates(struct buffer *out, const char *name);
