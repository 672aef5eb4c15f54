/* What a chunk holds, and what must stay true of it. */
#pragma once

#include "codec/rows.h"
#include "core/buffer.h"
#include "core/extremes.h"
#include "core/number_format.h"

typedef struct {
    number_format format; /* any but float16 */
    grid sizes;
} chunk_form;

/* Axes of size 1 are dropped, and the first are folded into one until four are left. */
chunk_form chunk_form_of(number_format format, int axes, const int64_t *sizes);

static inline int64_t chunk_bytes(const chunk_form *of)
{
    return grid_count(of->sizes) * of->format.bytes;
}

enum { CHUNK_MARKS = 2 };

/* NaN, infinities, the marks, netCDF's default fill and whatever lies outside the valid range come
 * back exactly, and no other value comes back as one of those. */
typedef struct {
    double bound;
    double least_valid, greatest_valid;
    double marks[CHUNK_MARKS]; /* NaN for none */
    bool is_pointwise, keeps_zeros;
    bool is_final; /* it will not be encoded again, and so need not lie on the lattice */
} chunk_rule;

/* With no marks, and every value valid. */
chunk_rule plain_rule(double bound, bool is_pointwise, bool keeps_zeros);

/* The same for kernels. The last two marks are the default fill, and 0 if that is kept. */
typedef struct {
    double least, greatest, marks[CHUNK_MARKS + 2];
} value_guards;

value_guards guards_of(const chunk_rule *rule, number_format format);

/* The numbers on the device, in their natural type; `room` holds them if they had to move. */
const void *elements_of_numbers(buffer *room, number_format format, const void *numbers,
                                int64_t count);

/* Of the values that no guard keeps; `others` counts the rest. */
extremes guarded_extremes(const void *elements, element_type type, int64_t count, value_guards by);

/* The greatest absolute error of a decoded chunk. Fails if that breaks the rule in any way. */
double verify_chunk(const chunk_form *form, const chunk_rule *rule, const void *original,
                    const void *decoded);
