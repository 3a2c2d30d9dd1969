/* Small graphs, in eighths of a cell where the terminal has block characters. */
#pragma once

#include "ui/toolkit/canvas.h"

/* A column that fills `fraction` (0 to 1) of each of the box's columns from the bottom. Anything
 * above 0 shows. */
void chart_column(struct canvas *canvas, struct box box, style look, double fraction);
/* One column for each value, scaled so that `least` is empty and `most` is full. */
void chart_columns(struct canvas *canvas, struct box box, style look, const double *values,
                   int count, double least, double most);
/* A bar from the left of one row. */
void chart_bar(struct canvas *canvas, struct box line, style look, double fraction);
/* A column in a light pattern and whole cells, for another to be drawn over. */
void chart_backdrop(struct canvas *canvas, struct box box, style look, double fraction);
