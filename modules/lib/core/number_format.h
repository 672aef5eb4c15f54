/* How a file spells a number in binary. */
#pragma once

#include "core/element.h"

typedef enum { SIGNED_NUMBER, UNSIGNED_NUMBER, REAL_NUMBER } number_kind;

typedef struct {
    number_kind kind;
    int bytes; /* 1, 2, 4 or 8 */
    bool is_big_endian;
} number_format;

number_format native_format(element_type type);

/* float32 for reals of up to 4 bytes, float64 for others, and int64 for integers. */
element_type natural_type(number_format of);

/* netCDF's default fill. */
double default_fill(number_format of);

/* In place, to this machine's order or back. */
void swap_to_native(number_format of, void *numbers, int64_t count);

/* Both take numbers in this machine's order. The second is for integers, and keeps the bits of
 * those beyond int64. */
void widen_to_reals(number_format of, const void *numbers, int64_t count, double *reals);
void widen_to_integers(number_format of, const void *numbers, int64_t count, int64_t *integers);

/* The way back, for integers that fit. */
void narrow_integers(number_format to, const int64_t *integers, int64_t count, void *numbers);
