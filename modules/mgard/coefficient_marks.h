/* The two attributes that `decompose` gives its coefficients, and `recompose` needs. A field's own
 * attributes of those names are set aside under a prefix meanwhile. */
#pragma once

#include "codec/blocks.h"
#include "data/dense.h"

#define LEVELS_NAME "levels"
#define SIDES_NAME "block_shape"

void mark_coefficients(dense *array, int64_t levels, const block_cut *cut);
void unmark_coefficients(dense *array);

/* False unless the array has marks that fit it. */
bool read_marks(const dense *array, int *levels, block_cut *cut);

/* A part of an array of coefficients cannot be recomposed. Other arrays are left as they are. */
void unmark_part(dense *part);
