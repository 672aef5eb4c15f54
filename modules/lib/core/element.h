/* The types of an array's elements. */
#pragma once

#include "core/arithmetic.h"

typedef enum { FLOAT32, FLOAT64, INT64, UINT8 /* only in a record */ } element_type;

/* Their names, ending with NULL; and those of the two real types alone. */
extern const char *const element_type_names[], *const real_type_names[];

static inline size_t element_size(int64_t type)
{
    return type == UINT8 ? 1 : type == FLOAT32 ? 4 : 8;
}

/* For kernels that take any type. */
static inline double element_at(const void *data, int64_t type, int64_t i)
{
    if (type == FLOAT32) return ((const float *)data)[i];
    return type == FLOAT64 ? ((const double *)data)[i] : (double)((const int64_t *)data)[i];
}

static inline void set_element(void *data, int64_t type, int64_t i, double x)
{
    if (type == FLOAT32)
        ((float *)data)[i] = (float)x;
    else if (type == FLOAT64)
        ((double *)data)[i] = x;
    else
        ((int64_t *)data)[i] = (int64_t)x;
}
