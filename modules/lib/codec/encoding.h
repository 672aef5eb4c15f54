/* What a block's encoder is asked for, and the scale that follows from it. */
#pragma once

#include "codec/scale.h"
#include "core/extremes.h"

typedef enum { NORM_MAX, NORM_RMS } error_norm;
typedef enum { CONSTANT, CLOSED_LOOP, PROGRESSIVE, LOGARITHMIC } block_method;

typedef struct {
    block_method method;
    error_norm norm;
    double tolerance; /* for LOGARITHMIC, a fraction of each value */
    scale scale;      /* and there its step is that of the logarithm */
    bool may_have_specials;
    bool is_on_lattice; /* values are rounded to points that depend on the tolerance alone */
} encoding;

/* For a field with these extremes. A fill of NaN means none. */
encoding encoding_for(block_method method, error_norm norm, double tolerance, element_type type,
                      double fill, extremes found);

/* CLOSED_LOOP or LOGARITHMIC, such that what has been decoded is encoded again without loss, among
 * any other values. Nothing leaves the valid range, which the extremes must lie in. */
encoding lattice_encoding(block_method method, double tolerance, element_type type, extremes found,
                          double least_valid, double greatest_valid);

/* Zeros then come back as they are, and nothing else comes back as one. */
void keep_zeros(encoding *how);

/* A share of a tiny value would be rounded to a subnormal number, perhaps upward. */
static inline bool is_within(double error, double absolute, double relative, double x)
{
    const double lift = fabs(x) < 0x1p-900 && relative > 0 ? 0x1p200 : 1;
    return error * lift <= absolute + relative * (fabs(x) * lift);
}

/* Larger integers are not exact in float64. */
static inline double largest_ordinary(element_type type)
{
    return type == FLOAT32 ? __FLT_MAX__ : type == FLOAT64 ? __DBL_MAX__ : 0x1p53 - 1;
}
