/* What lies in an array on the device. */
#pragma once

#include "core/element.h"

typedef struct {
    double least, greatest; /* of the finite elements other than the fill; +inf, -inf if none */
    int64_t others;         /* how many are NaN, infinite or the fill */
} extremes;

/* A fill of NaN means none. */
extremes own_extremes(const void *data, element_type type, int64_t count, double fill);

static inline extremes joined_extremes(extremes a, extremes b)
{
    return (extremes){a.least < b.least ? a.least : b.least,
                      a.greatest > b.greatest ? a.greatest : b.greatest, a.others + b.others};
}
