/* A square matrix, whole on every rank. Its factors are many times as large. */
#pragma once

#include "ordering/graph.h"

typedef struct {
    int32_t n;
    buffer starts, indices; /* int32_t; the indices of a row rise */
    buffer values;          /* double */
} whole_matrix;

/* Collective. Refuses an entry that is not finite. */
bool gather_matrix(sparse *from, whole_matrix *made);

/* Borrowed, on the host. */
graph matrix_pattern(whole_matrix *a);

/* Whether its diagonal is positive, and its asymmetry, the greatest |a_ij - a_ji| / sqrt(a_ii
 * a_jj), at most 1e-12. If not, says why. */
bool may_be_definite(whole_matrix *a, double *asymmetry, phrase *why_not);

/* 0 where it has none. */
double matrix_entry(graph pattern, const double *values, int32_t row, int32_t column);

/* The 1-norm, with its rows and columns scaled unless those are NULL. */
double one_norm(whole_matrix *a, const double *row_scales, const double *column_scales);

void whole_matrix_free(whole_matrix *of);
