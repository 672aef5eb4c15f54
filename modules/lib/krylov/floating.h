/* Systems whose rows sum to 0. All of these are collective. */
#pragma once

#include "data/sparse.h"

/* Of b's magnitudes: what is left of a zero sum in a file with 6 digits. */
#define MOST_IMBALANCE 5e-6

bool rows_sum_to_zero(sparse *matrix);

/* Each rank's elements of a vector of n, `stride` apart on the device. */
typedef struct {
    double *first;
    int64_t count, stride, n;
} strided_vector;

/* Returns |sum of x| / sum of |x| as it was. */
double take_out_mean(strided_vector x);

/* The message for a load that is further out of balance. */
phrase imbalance_text(double imbalance);
