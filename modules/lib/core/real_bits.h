/* The bits of a real number, for kernels and the host alike. */
#pragma once

#include <stdint.h>

typedef union {
    double real;
    uint64_t bits;
} float64_view;

typedef union {
    float real;
    uint32_t bits;
} float32_view;

static inline uint64_t bits_of_double(double x) { return (float64_view){.real = x}.bits; }
static inline double double_of_bits(uint64_t bits) { return (float64_view){.bits = bits}.real; }
static inline uint32_t bits_of_float(float x) { return (float32_view){.real = x}.bits; }
static inline float float_of_bits(uint32_t bits) { return (float32_view){.bits = bits}.real; }

/* Between reals and integers of the same order. A compiler may not reorder a search among reals,
 * and so would leave the vector unit idle. */
static inline int64_t order_of_real(double x)
{
    const int64_t bits = (int64_t)bits_of_double(x);
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static inline double real_of_order(int64_t key)
{
    return double_of_bits(key < 0 ? key ^ INT64_MAX : key);
}

/* Between whole numbers below 2⁵¹ and float64, by way of the bits of a sum, which every vector unit
 * can do. */
static inline int64_t whole_number(double x)
{
    return (int64_t)(bits_of_double(x + 0x1.8p52) - bits_of_double(0x1.8p52));
}

static inline double real_number(int64_t n)
{
    return double_of_bits((uint64_t)n + bits_of_double(0x1.8p52)) - 0x1.8p52;
}
