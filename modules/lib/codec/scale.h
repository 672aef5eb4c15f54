/* Between a field's values and the codec's. */
#pragma once

#include "core/element.h"

#include <math.h>

/* The codecs work on y = (x - centre) / step in float64. A value outside [low, high], or equal to
 * the fill, is special: it is stored apart, and its y is NaN. */
typedef struct {
    double centre, step, low, high;
    double fill;         /* NaN if there is none */
    int64_t keeps_zeros; /* they are then special too */
} scale;

/* Leaves every number as it is. */
static const scale unit_scale = {0, 1, -INFINITY, INFINITY, NAN};

static inline bool is_ordinary(scale by, double x)
{
    return (x >= by.low) & (x <= by.high) & (x != by.fill) & ((x != 0) | !by.keeps_zeros);
}

static inline double normalized(scale by, double inverse_step, double x)
{
    return is_ordinary(by, x) ? (x - by.centre) * inverse_step : NAN;
}

/* The way back. It gives only ordinary values of the field's type. */
typedef struct {
    scale by;
    double beside_fill, beside_zero; /* the values of the type that stand in for those */
} restoration;

static inline double adjacent_value(double x, double toward, element_type type)
{
    if (type == INT64) return x + (toward > x ? 1 : -1);
    return type == FLOAT32 ? nextafterf((float)x, (float)toward) : nextafter(x, toward);
}

/* A subnormal number would be zero to a reader that flushes those. */
static inline restoration restoration_of(scale by, element_type type)
{
    const double smallest = type == FLOAT32 ? __FLT_MIN__ : type == FLOAT64 ? __DBL_MIN__ : 1;
    const double toward = by.fill < by.high ? by.high : by.low;
    restoration made = {by, adjacent_value(by.fill, toward, type),
                        by.high > 0 ? smallest : -smallest};
    if (by.keeps_zeros && made.beside_fill == 0) made.beside_fill = adjacent_value(0, toward, type);
    return made;
}

static inline double in_range(scale by, int64_t type, double y)
{
    double x = fma(y, by.step, by.centre);
    x = x > by.low ? x : by.low;
    x = x < by.high ? x : by.high;
    return type == FLOAT32 ? (float)x : type == INT64 ? rint(x) : x;
}

static inline double restored(restoration back, int64_t type, double y)
{
    double x = in_range(back.by, type, y);
    x = x == 0 && back.by.keeps_zeros ? back.beside_zero : x;
    return x == back.by.fill ? back.beside_fill : x;
}
