/* A sparse matrix times rows of floats, in the manner of GNNAdvisor (Wang and others, 2021). Each
 * row's entries are cut into groups, and a group's lanes stride over the columns. Only the rows
 * that have several groups need a second pass, which sums those in order. */
#pragma once

#include "core/buffer.h"

typedef struct {
    int64_t group_size, lanes;
} sum_shape;

/* Of the device in use. */
sum_shape choose_sum_shape(int64_t rows, int64_t entries, int64_t width);

typedef struct {
    int64_t rows, slots;
    buffer columns, values; /* int32_t and float [entries] */
    buffer groups, long_rows, partial;
} grouped_matrix;

/* Cuts the groups, once it has its entries. */
void cut_groups(grouped_matrix *of, const int64_t *starts, int64_t rows);
void grouped_matrix_free(grouped_matrix *of);

/* On the device, with rows of one stride, which is a multiple of 8. */
void sum_neighbours(grouped_matrix *by, const float *from, int64_t stride, float *to);
