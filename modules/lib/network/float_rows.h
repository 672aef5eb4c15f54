/* Rows of floats whose strides are multiples of eight, and kernels in which a lane takes a row. */
#pragma once

#include "core/buffer.h"
#include "core/kernel.h"

enum { AT_ONCE = 8 };

typedef float floats __attribute__((ext_vector_type(AT_ONCE), aligned(sizeof(float))));
typedef int32_t indices __attribute__((ext_vector_type(AT_ONCE)));

static inline int64_t row_stride(int64_t width) { return round_up(width, AT_ONCE); }

/* A row of a layer's input ends with a 1, for the bias. */
static inline int64_t input_stride(int64_t width) { return row_stride(width + 1); }

#define TOTAL(x) ((((x)[0] + (x)[4]) + ((x)[2] + (x)[6])) + (((x)[1] + (x)[5]) + ((x)[3] + (x)[7])))

/* x where the mask is set, and else y. */
#define CHOOSE(mask, x, y) \
    ((floats)(((mask) & (indices)(floats)(x)) | (~(mask) & (indices)(floats)(y))))

/* Those of a row's v-th vector. */
#define COLUMNS_OF(v) ((indices){0, 1, 2, 3, 4, 5, 6, 7} + (int32_t)(v) * AT_ONCE)

#define FOR_VECTORS(v, count) PRAGMA(nounroll) for (int64_t v = 0; v < (count); v++)

#define FOR_SHORT_ROWS(row, count)                                                \
    FOR_TILES(tile, divide_up(count, TILE_LANES))                                 \
        FOR_COLLIDING_LANES(lane, least((count) - tile * TILE_LANES, TILE_LANES)) \
            for (int64_t row = tile * TILE_LANES + lane, once = 1; once; once = 0)

/* e^x for x <= 0, in place, but at least e^-40, so that no class is quite impossible and no product
 * of two underflows. Adding 1.5 2^23 leaves the nearest whole number in the lowest bits. */
TILE_FUNCTION void exponentiate(floats *of)
{
    const floats x = CHOOSE(*of < -40, -40.0F, *of), shifted = x * 1.44269504F + 0x1.8p23F,
                 n = shifted - 0x1.8p23F;
    const floats r = x - n * 0.693359375F + n * 2.12194440e-4F;
    const floats tail = ((r * (1.0F / 720) + 1.0F / 120) * r + 1.0F / 24) * r + 1.0F / 6;
    *of = (1 + r + r * r * (0.5F + r * tail)) * (floats)((((indices)shifted + 127) & 255) << 23);
}

/* On the device. It is zeros whenever it has grown, and has a little more, which a product of some
 * of its columns may read. */
float *room_for_rows(buffer *room, int64_t rows, int64_t stride);

/* On the device: row i of the result is row order[i]. */
void take_rows(const float *from, const int32_t *order, int64_t rows, int64_t stride, float *to);
