/* Systems whose rows sum to 0. All of these are collective. */
#pragma once

#include "sparse/scaled_matrix.h"

/* Of b's magnitudes: what is left of a zero sum in a file with 6 digits. */
#define MOST_IMBALANCE 5e-6

bool rows_sum_to_zero(sparse *matrix);

/* The same, but for any fixed rows, to which no other may be coupled. It is symmetric too. */
bool is_floating(scaled_matrix *a);

/* Of x's elements in the rows that are not fixed; each rank's lie `stride` apart on the device.
 * Returns |sum of x| / sum of |x| as it was. */
double take_out_mean(scaled_matrix *a, double *x, int64_t stride);

/* The message for a load that is further out of balance. */
phrase imbalance_text(double imbalance);
