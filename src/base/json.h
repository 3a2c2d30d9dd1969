/* cJSON, with exact integers, valid text and errors that name the line. */
#pragma once

#include <cjson/cJSON.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

/* `key` must outlive the object, as a literal does. It is NULL when `parent` is an array. */
void json_add_integer(cJSON *parent, const char *key, int64_t value);
void json_add_text(cJSON *parent, const char *key, const char *text);
cJSON *json_add_object(cJSON *parent, const char *key);
cJSON *json_add_array(cJSON *parent, const char *key);
/* Deletes `value`, and returns it as one line, which the caller frees. */
char *json_take_text(cJSON *value);
/* Writes one line, and deletes `value`. */
void json_write(FILE *out, cJSON *value);

/* `origin` names the text in an error. The caller deletes the result. */
cJSON *json_parse(const char *text, const char *origin, struct error *error);
cJSON *json_read_file(const char *path, struct error *error);

/* A value as a flag would give it: strings lose their quotes and padding, and lists are joined. The
 * caller frees it. */
char *json_as_words(const cJSON *value);
/* True or false as people write it, also in quotes: yes, On, 1. */
bool json_read_switch(const cJSON *value, bool *is_on, struct error *error);
