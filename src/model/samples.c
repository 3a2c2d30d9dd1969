#include "model/samples.h"

void samples_clear(struct samples *samples) {
    samples->rows.count = 0;
    samples->values.count = 0;
    samples->cpus.count = 0;
    samples->labels.count = 0;
    samples->blocks.count = 0;
}

void samples_free(struct samples *samples) {
    vector_free(&samples->rows);
    vector_free(&samples->values);
    vector_free(&samples->cpus);
    vector_free(&samples->labels);
    vector_free(&samples->blocks);
}
