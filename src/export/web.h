/* What the SVG and the HTML flame graph share. */
#pragma once

#include "analysis/tree.h"
#include "export/export.h"

struct colour {
    char text[24];
};

/* A light colour for dark text: a hue for the module, and a shade for the name. */
struct colour web_function_colour(const struct function *function);
/* How much a node of a difference grew or shrank, from -100 to 100. */
int web_heat(const struct tree *tree, node_id node);
/* Red for growth and blue for less. */
struct colour web_heat_colour(int heat);

/* The files, by their last parts. The caller frees it. */
char *web_title(const struct export_request *request);
/* Writes untrusted text as XML or HTML content. */
void web_write_text(const char *text, FILE *out);
