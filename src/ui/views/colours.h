/* The colour of a function. It follows from names alone, so it holds from frame to frame. */
#pragma once

#include "analysis/tree.h"
#include "ui/toolkit/style.h"

/* The hue is the module's, and the shade the function's own. */
style colours_for_function(const struct function *function);
/* The stronger, the more of `size` the change is. */
style colours_for_change(int64_t change, int64_t size);
/* For a number. */
enum role colours_for_sign(int64_t change);
