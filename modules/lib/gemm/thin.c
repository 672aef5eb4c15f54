/* A lane keeps a block of C in registers, and reads A where it lies. If C is small, k is cut into
 * parts, whose products are then summed in order. */
#include "gemm/thin.h"

#include "core/kernel.h"

enum {
    LANE_COLUMNS = 16, /* layers are too narrow for more */
    WIDTH = VECTOR_BYTES == 64 ? 16 : 8,
    LANE_VECTORS = LANE_COLUMNS / WIDTH,
    LANE_ROWS = LANE_VECTORS == 1 ? 8 : 6,
    CORE_COLUMNS = 4 * LANE_COLUMNS, /* the least that make a tile on a core */
    SMALL_OPERAND = 1 << 15,         /* elements, which stay in a core's second cache */
    LEAST_DEPTH = 128,
    MOST_PARTS = 512,
};

typedef float vector __attribute__((ext_vector_type(WIDTH), aligned(sizeof(float))));
typedef int32_t vector_mask __attribute__((ext_vector_type(WIDTH)));

typedef struct {
    const float *a, *b;
    float *c;
    int64_t m, n, k, depth; /* of a part */
    int64_t a_row, a_step, b_stride, c_stride;
    int64_t span_columns;  /* a lane's blocks lie side by side: on a GPU one, on a core all */
    uint32_t down, across; /* the spans of C */
    layer_ending ending;
} thin_product;

bool gemm_is_thin(const gemm_product *product)
{
    return product->type == FLOAT32 &&
           least(product->m, product->k) * product->n <= SMALL_OPERAND &&
           product->m * product->n < INT32_MAX;
}

#define ZEROED(x, where) ((vector)((vector_mask)(x) & ~(where)))

TILE_FUNCTION void store_sums(const thin_product *p, vector sums, int64_t at, int64_t columns)
{
    const float *gates = p->ending.gates;
    if (p->ending.rectifies) sums = ZEROED(sums, sums < 0);
    if (columns >= WIDTH) {
        *(vector *)(p->c + at) = gates ? ZEROED(sums, ~(*(const vector *)(gates + at) > 0)) : sums;
        return;
    }
#pragma unroll
    for (int l = 0; l < WIDTH; l++)
        if (l < columns) p->c[at + l] = !gates || gates[at + l] > 0 ? sums[l] : 0;
}

TILE_FUNCTION void multiply_span(const thin_product *p, uint32_t span)
{
    const uint32_t strip = span / p->across, part = strip / p->down;
    const int64_t row = (int64_t)(strip % p->down) * LANE_ROWS, first = part * p->depth,
                  start = span % p->across * p->span_columns;
    const float *a[LANE_ROWS];
#pragma unroll
    for (int i = 0; i < LANE_ROWS; i++)
        a[i] = p->a + least(row + i, p->m - 1) * p->a_row + first * p->a_step;
    for (int64_t column = start; column < start + p->span_columns; column += LANE_COLUMNS) {
        const float *b = p->b + first * p->b_stride + column;
        vector sums[LANE_ROWS][LANE_VECTORS] = {0};
#pragma nounroll
        for (int64_t at = 0, left = least(p->k - first, p->depth); left;
             left--, at += p->a_step, b += p->b_stride) {
#pragma unroll
            for (int i = 0; i < LANE_ROWS; i++) {
#pragma unroll
                for (int j = 0; j < LANE_VECTORS; j++)
                    sums[i][j] += a[i][at] * ((const vector *)b)[j];
            }
        }
#pragma unroll
        for (int i = 0; i < LANE_ROWS; i++) {
            if (row + i >= p->m) break;
            const int64_t at = (part * p->m + row + i) * p->c_stride + column;
#pragma unroll
            for (int64_t j = 0; j < LANE_VECTORS; j++)
                store_sums(p, sums[i][j], at + j * WIDTH, p->n - column - j * WIDTH);
        }
    }
}

static void multiply_spans(thin_product p, int64_t parts)
{
    const int64_t spans = parts * p.down * p.across,
                  each = device_is_host() ? divide_up(CORE_COLUMNS, p.span_columns) : TILE_LANES;
    FOR_HEAVY_TILES(tile, divide_up(spans, each))
        FOR_COLLIDING_LANES(lane, least(spans - tile * each, each))
            multiply_span(&p, tile * each + lane);
}

static void pad_rows(gemm_operand from, int64_t rows, int64_t columns, int64_t stride, float *to)
{
    const float *b = from.data;
    const int64_t b_stride = from.stride, each = device_is_host() ? 16 : 1;
    const bool is_transposed = from.is_transposed;
    FOR_TILES(tile, divide_up(rows, each)) {
        const int64_t first = tile * each, count = least(rows - first, each);
        float *own = to + first * stride;
        FOR_STEPS_AND_LANES(i, count, j, stride - columns) own[i * stride + columns + j] = 0;
        if (is_transposed) {
            FOR_STEPS_AND_LANES(i, count, j, columns)
                own[i * stride + j] = b[j * b_stride + first + i];
        } else {
            FOR_STEPS_AND_LANES(i, count, j, columns)
                own[i * stride + j] = b[(first + i) * b_stride + j];
        }
    }
}

void gemm_thin(const gemm_product *product, layer_ending ending, buffer *workspace)
{
    const int64_t m = product->m, n = product->n, k = product->k,
                  padded = round_up(n, LANE_COLUMNS);
    const int64_t cuts = k > m && m * n <= SMALL_OPERAND ? least(k / LEAST_DEPTH, MOST_PARTS) : 1,
                  depth = greatest(divide_up(k, greatest(cuts, 1)), 1),
                  parts = greatest(divide_up(k, depth), 1);
    const gemm_operand a = product->a, b = product->b;
    const int64_t packed = b.is_transposed || b.stride < padded ? k * padded : 0;
    float *room = buffer_room(workspace, packed + (parts > 1) * parts * m * n + 1, sizeof *room),
          *c = product->c;
    if (failed() || !m || !n) return;
    if (packed) pad_rows(b, k, n, padded, room);
    float *partial = room + packed;
    const int64_t c_stride = product->c_stride, span = device_is_host() ? padded : LANE_COLUMNS;
    multiply_spans((thin_product){a.data, packed ? room : b.data, parts > 1 ? partial : c, m, n, k,
                                  depth, a.is_transposed ? 1 : a.stride,
                                  a.is_transposed ? a.stride : 1, packed ? padded : b.stride,
                                  parts > 1 ? n : c_stride, span, divide_up(m, LANE_ROWS),
                                  padded / span, parts > 1 ? NO_ENDING : ending},
                   parts);
    if (parts == 1) return;
    FOR_NARROW_TILES(i, m, n) {
        FOR_LANES(j, n) c[i * c_stride + j] = 0;
        FOR_STEPS_AND_LANES(part, parts, j, n)
            c[i * c_stride + j] += partial[(part * m + i) * n + j];
    }
    apply_ending(product, ending);
}
