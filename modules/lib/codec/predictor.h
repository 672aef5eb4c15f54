/* How a phase's nodes are predicted, and how large their residuals are expected to be. */
#pragma once

#include "codec/bits.h"
#include "codec/pass.h"

/* With m the mean of a group's values: prediction = m₀ + Σ weights[g] · 2^-precision · (m_g - m₀).
 * The expected residual is a sum of size_terms, with the weights of size_weight(). */
enum {
    CONSTANT_TERM,
    BEND_TERM,
    SLOPE_TERM,
    GROUP_TERMS,
    MOST_SIZE_TERMS = GROUP_TERMS + MOST_NEAR_GROUPS
};
enum { MOST_PRECISION = 40, LEAST_SIZE_CODE = -64, GREATEST_SIZE_CODE = 200 };

typedef struct {
    int precision;
    int64_t weights[MOST_GROUPS];
    int size_codes[MOST_SIZE_TERMS]; /* below LEAST_SIZE_CODE for a weight of 0 */
} predictor;

/* 4, 5, 6 or 7 quarters of a power of two; 1 for the code 0. */
double size_weight(int code);

void put_predictor(bit_writer *to, const predictor *of, const neighbourhood *around);
predictor get_predictor(bit_reader *from, const neighbourhood *around);

/* The same for a kernel: a weight a pair, without those that are 0. */
typedef struct {
    int32_t value_count, size_count;
    offset_pair values[MOST_PAIRS], sizes[MOST_PAIRS], nearest;
    double value_weights[MOST_PAIRS];
    float size_weights[MOST_PAIRS], own_weights[GROUP_TERMS + 1];
} stencil;

void fill_stencil(stencil *made, const predictor *of, const neighbourhood *around);
