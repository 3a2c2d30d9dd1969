#include "ui/view.h"

const struct tab tabs[TAB_COUNT] = {
    {'1', &flame_view, true},   {'2', &tree_view, true},     {'3', &top_view, true},
    {'4', &callers_view, true}, {'5', &timeline_view, true}, {'6', &growth_view, true},
    {'7', &logs_view, true},    {'8', &health_view, true},   {'9', &slices_view, true},
    {'0', &modules_view, true}, {'S', &source_view, false},  {'O', &output_view, true},
};
