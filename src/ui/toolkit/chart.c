#include "ui/toolkit/chart.h"

#include <math.h>

enum {
    EIGHTHS = 8
};

static int eighths_of(double fraction, int cells) {
    return fraction > 0 ? MAX((int)lround(MIN(fraction, 1) * cells * EIGHTHS), 1) : 0;
}

void chart_column(struct canvas *canvas, struct box box, style look, double fraction) {
    static const char *const steps[2][EIGHTHS] = {{"_", ".", ".", ":", ":", "i", "I", "#"},
                                                  {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    for (int left = eighths_of(fraction, box.height); left > 0; left -= EIGHTHS)
        canvas_repeat(canvas, box_take_bottom(&box, 1), look,
                      steps[canvas_is_unicode(canvas)][MIN(left, EIGHTHS) - 1]);
}

void chart_columns(struct canvas *canvas, struct box box, style look, const double *values,
                   int count, double least, double most) {
    for (int i = 0; i < count && most > least; i++)
        chart_column(canvas, box_take_left(&box, 1), look, (values[i] - least) / (most - least));
}

void chart_bar(struct canvas *canvas, struct box line, style look, double fraction) {
    static const char *const steps[2][EIGHTHS] = {{".", ".", ".", ":", ":", "#", "#", "#"},
                                                  {"▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"}};
    for (int left = eighths_of(fraction, line.width); left > 0; left -= EIGHTHS)
        canvas_repeat(canvas, box_take_left(&line, 1), look,
                      steps[canvas_is_unicode(canvas)][MIN(left, EIGHTHS) - 1]);
}

void chart_backdrop(struct canvas *canvas, struct box box, style look, double fraction) {
    int rows = (eighths_of(fraction, box.height) + EIGHTHS / 2) / EIGHTHS;
    canvas_repeat(canvas, box_take_bottom(&box, rows), look, canvas_glyph(canvas, GLYPH_LIGHT));
}
