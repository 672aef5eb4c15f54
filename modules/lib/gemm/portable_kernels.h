/* The kernels of portable.c, which includes this file once for each REAL. */

#define WIDTH ((int64_t)(VECTOR_BYTES / sizeof(REAL)))
#define LANE_COLUMNS (LANE_VECTORS * WIDTH)

/* Device memory is sure of no more than 16-byte alignment, and the rows of C start anywhere. */
typedef REAL TYPED(vector) __attribute__((vector_size(VECTOR_BYTES), aligned(16)));
typedef TYPED(vector) TYPED(loose_vector) __attribute__((aligned(sizeof(REAL))));

/* A piece is a strip at one k: from(strip * width + i, k), with zeros past the last line. */
static inline void TYPED(pack_piece)(const REAL *from, int64_t line_stride, int64_t k_stride,
                                     int64_t lines, int64_t depth, int64_t strip, int64_t k,
                                     const int64_t width, REAL *to)
{
    const int64_t first = strip * width;
    from += first * line_stride + k * k_stride;
    const strip_place place = place_of_strip(strip, divide_up(lines, width), depth);
    to += (place.first + k * place.step) * width;
    if (first + width <= lines && line_stride == 1) {
        for (int64_t i = 0; i < width; i++) to[i] = from[i];
    } else if (first + width <= lines) {
        for (int64_t i = 0; i < width; i++) to[i] = from[i * line_stride];
    } else {
        for (int64_t i = 0; i < width; i++) to[i] = first + i < lines ? from[i * line_stride] : 0;
    }
}

/* A tile packs TILE_SIDE strips, in the order in which the source lies in memory. */
TILE_FUNCTION void TYPED(pack_tile)(const REAL *from, int64_t stride, bool lines_are_rows,
                                    int64_t lines, int64_t depth, int64_t tile, const int64_t width,
                                    REAL *to)
{
    const int64_t first = tile * TILE_SIDE,
                  strips = least(divide_up(lines, width) - first, TILE_SIDE);
    if (lines_are_rows) {
        FOR_STEPS_AND_LANES(strip, strips, k, depth)
            TYPED(pack_piece)(from, stride, 1, lines, depth, first + strip, k, width, to);
    } else {
        FOR_LANES(piece, depth * TILE_SIDE) {
            const int64_t strip = piece % TILE_SIDE, k = piece / TILE_SIDE;
            if (strip < strips)
                TYPED(pack_piece)(from, 1, stride, lines, depth, first + strip, k, width, to);
        }
    }
}

/* One lane's block of C, of which `rows` x `columns` exist. */
static inline void TYPED(multiply_strips)(const REAL *a, int64_t a_step, const TYPED(vector) * b,
                                          int64_t b_step, int64_t depth, REAL alpha, REAL beta,
                                          REAL *c, int64_t stride, int64_t rows, int64_t columns)
{
    TYPED(vector) sums[LANE_ROWS][LANE_VECTORS] = {0};
    for (int64_t i = 0; i < least(rows, LANE_ROWS); i++)
        prefetch_bytes(c + i * stride, 0, (int64_t)LANE_VECTORS * VECTOR_BYTES);
#pragma unroll 4
    for (int64_t k = 0; k < depth; k++) {
#pragma unroll
        for (int i = 0; i < LANE_ROWS; i++) {
#pragma unroll
            for (int j = 0; j < LANE_VECTORS; j++)
                sums[i][j] += a[k * a_step * LANE_ROWS + i] * b[k * b_step * LANE_VECTORS + j];
        }
    }
#pragma unroll
    for (int i = 0; i < LANE_ROWS; i++) {
#pragma unroll
        for (int j = 0; j < LANE_VECTORS; j++) {
            if (i >= rows) continue;
            REAL *at = c + i * stride + j * WIDTH;
            const TYPED(vector) sum = alpha * sums[i][j];
            if ((j + 1) * WIDTH <= columns) {
                TYPED(loose_vector) *whole = (TYPED(loose_vector) *)at;
                *whole = beta == 0 ? sum : sum + beta * *whole;
                continue;
            }
#pragma unroll
            for (int l = 0; l < WIDTH; l++)
                if (j * WIDTH + l < columns) at[l] = beta == 0 ? sum[l] : sum[l] + beta * at[l];
        }
    }
}

/* The packed operands of some of k. */
typedef struct {
    const REAL *a, *b;
    REAL *c;
    int64_t m, n, depth, c_stride;
} TYPED(slab);

typedef struct {
    const REAL *a;
    const TYPED(vector) * b;
    REAL *c;
    int64_t a_step, b_step, rows, columns; /* the last two are those left from its corner on */
} TYPED(lane_block);

/* Tiles run down C, so that a core keeps one tile's strips of B in its cache. */
TILE_FUNCTION TYPED(lane_block)
    TYPED(block_of_lane)(const TYPED(slab) * of, int64_t tiles_down, int64_t tile, int64_t lane)
{
    const int64_t i = tile % tiles_down * TILE_SIDE + lane / TILE_SIDE,
                  j = tile / tiles_down * TILE_SIDE + lane % TILE_SIDE;
    const int64_t row = i * LANE_ROWS, column = j * LANE_COLUMNS;
    if (row >= of->m || column >= of->n) return (TYPED(lane_block)){0};
    const strip_place of_a = place_of_strip(i, divide_up(of->m, LANE_ROWS), of->depth),
                      of_b = place_of_strip(j, divide_up(of->n, LANE_COLUMNS), of->depth);
    return (TYPED(lane_block)){of->a + of_a.first * LANE_ROWS,
                               (const TYPED(vector) *)(of->b + of_b.first * LANE_COLUMNS),
                               of->c + row * of->c_stride + column,
                               of_a.step,
                               of_b.step,
                               of->m - row,
                               of->n - column};
}

#include "gemm/tropical_kernels.h"

static void TYPED(multiply)(const gemm_product *product, void *packed)
{
    const int64_t m = product->m, n = product->n;
    const int64_t a_stride = product->a.stride, b_stride = product->b.stride;
    const bool a_by_rows = !product->a.is_transposed, b_by_rows = product->b.is_transposed;
    const int64_t tiles_down = divide_up(m, (int64_t)TILE_SIDE * LANE_ROWS);
    const int64_t tiles_across = divide_up(n, TILE_SIDE * LANE_COLUMNS);
    const REAL alpha = (REAL)product->alpha;
    REAL *c = product->c;
    const int64_t c_stride = product->c_stride;

    /* With k = 0, one empty slab scales C. */
    for (int64_t done = 0; done == 0 || done < product->k; done += SLAB_DEPTH) {
        const int64_t depth = least(product->k - done, SLAB_DEPTH);
        const REAL beta = done ? 1 : (REAL)product->beta;
        REAL *b_strips = packed, *a_strips = b_strips + round_up(n, LANE_COLUMNS) * depth;
        if (depth) {
            const REAL *a = (const REAL *)product->a.data + done * (a_by_rows ? 1 : a_stride);
            const REAL *b = (const REAL *)product->b.data + done * (b_by_rows ? 1 : b_stride);
            FOR_TILES(tile, tiles_down)
                TYPED(pack_tile)(a, a_stride, a_by_rows, m, depth, tile, LANE_ROWS, a_strips);
            FOR_TILES(tile, tiles_across)
                TYPED(pack_tile)(b, b_stride, b_by_rows, n, depth, tile, LANE_COLUMNS, b_strips);
        }

        const TYPED(slab) slab = {a_strips, b_strips, c, m, n, depth, c_stride};
        if (product->semiring) {
            TYPED(fold_slab)(slab, product->semiring, beta != 0);
            continue;
        }
        FOR_TILES(tile, tiles_down * tiles_across)
            FOR_LANES(lane, (int64_t)TILE_SIDE * TILE_SIDE) {
                const TYPED(lane_block) own = TYPED(block_of_lane)(&slab, tiles_down, tile, lane);
                if (own.rows > 0 && own.columns > 0)
                    TYPED(multiply_strips)(own.a, own.a_step, own.b, own.b_step, depth, alpha, beta,
                                           own.c, c_stride, own.rows, own.columns);
            }
    }
}

#undef WIDTH
#undef LANE_COLUMNS
