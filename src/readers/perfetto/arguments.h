/* A slice's arguments, as lines of "key=value". */
#pragma once

#include "base/buffer.h"
#include "readers/perfetto/sequence.h"

/* Line breaks in the key and the value become spaces. */
void arguments_add_text(struct buffer *lines, const char *key, const char *value);
/* The members of a dictionary or an array get a line each, as "key.member" and "key[0]". */
void arguments_add_annotation(struct buffer *lines, const struct profile *profile,
                              const struct sequence *sequence, const Trace__Annotation *annotation);
const char *arguments_annotation_name(const struct profile *profile,
                                      const struct sequence *sequence,
                                      const Trace__Annotation *annotation);
