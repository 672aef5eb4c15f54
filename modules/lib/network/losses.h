/* What becomes of a network's outputs, [rows][row_stride(width)] on the device. */
#pragma once

#include "core/buffer.h"

enum { NO_LABEL = -1 };

typedef struct {
    buffer s;    /* float, as the outputs: the softmax */
    buffer logs; /* double [rows]: the logarithm of its denominator, and then the loss */
} output_room;

void output_room_free(output_room *of);

typedef struct {
    float *outputs;
    int64_t rows, width;
} output_rows;

/* It also shifts each row to a greatest of 0. */
void softmax(output_room *with, output_rows of);

/* Each turns the outputs into the loss's gradient, times `scale`, and returns the rows' sum of the
 * loss. Row i has the label or target order[i], or with no order the i-th. */
double cross_entropy(output_room *with, output_rows of, const int32_t *labels, const int32_t *order,
                     float scale);
double half_squared_error(output_room *with, output_rows of, const float *targets,
                          const int32_t *order, float scale);

/* Of `logs`. */
double total_loss(output_room *with, int64_t rows);
