/* Between a field's values and the codec's. */
#pragma once

#include "core/element.h"

#include <math.h>

/* The codecs work on y = (x - centre) / step in float64. A value outside [low, high], or equal to
 * the fill, is special: it is stored apart, and its y is NaN. */
typedef struct {
    double centre, step, low, high;
    double fill; /* NaN if there is none */
} scale;

/* Leaves every number as it is. */
static const scale unit_scale = {0, 1, -INFINITY, INFINITY, NAN};

static inline bool is_ordinary(scale by, double x)
{
    return (x >= by.low) & (x <= by.high) & (x != by.fill);
}

/* The way back. It gives only ordinary values of the field's type. */
typedef struct {
    scale by;
    double beside_fill; /* the value of the type that stands in for the fill */
} restoration;

static inline restoration restoration_of(scale by, element_type type)
{
    const double toward = by.fill < by.high ? by.high : by.low;
    if (type == FLOAT32) return (restoration){by, nextafterf((float)by.fill, (float)toward)};
    if (type == FLOAT64) return (restoration){by, nextafter(by.fill, toward)};
    return (restoration){by, by.fill + (toward > by.fill ? 1 : -1)};
}

static inline double restored(restoration back, int64_t type, double y)
{
    double x = fma(y, back.by.step, back.by.centre);
    x = x > back.by.low ? x : back.by.low;
    x = x < back.by.high ? x : back.by.high;
    x = type == FLOAT32 ? (float)x : type == INT64 ? rint(x) : x;
    return x == back.by.fill ? back.beside_fill : x;
}
