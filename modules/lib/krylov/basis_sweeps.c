#include "krylov/basis_sweeps.h"

#include "core/sum.h"

enum { STRETCH_ROWS = STRETCH_TILES * TILE_ROWS };

static inline int64_t rows_of_stretch(const vectors *v, int64_t stretch)
{
    return least(v->tiles - stretch * STRETCH_TILES, STRETCH_TILES) * TILE_ROWS;
}

TILE_FUNCTION void multiply_stretch(const double *x, const double *weighted, int64_t rows,
                                    double terms[][TILE_LANES], double *sum)
{
    if (rows == STRETCH_ROWS) {
        FOR_LANES(lane, TILE_LANES) {
            double own = x[lane] * weighted[lane];
#pragma unroll
            for (int k = TILE_ROWS; k < STRETCH_ROWS; k += TILE_ROWS)
                own += x[k + lane] * weighted[k + lane];
            terms[0][lane] = own;
        }
    } else {
        FOR_LANES(lane, TILE_LANES) terms[0][lane] = 0;
        FOR_STEPS_AND_LANES(k, rows / TILE_ROWS, lane, TILE_LANES)
            terms[0][lane] += x[k * TILE_ROWS + lane] * weighted[k * TILE_ROWS + lane];
    }
    tile_sums(terms, 1, sum);
}

void project_on_basis(vectors v, vector_block basis, const double *w, double *sums)
{
    const int64_t stretches = stretches_of(&v);
    FOR_TILES(stretch, stretches) {
        double weighted[STRETCH_ROWS], terms[1][TILE_LANES];
        const int64_t first = stretch * STRETCH_ROWS, rows = rows_of_stretch(&v, stretch);
        FOR_LANES(i, rows) weighted[i] = w[first + i] * v.unscale[first + i] * v.unscale[first + i];
        for (int64_t j = 0; j < basis.count; j++)
            multiply_stretch(vector_at(basis, j) + first, weighted, rows, terms,
                             sums + j * stretches + stretch);
    }
}

/* Four vectors at a time, so that the sum is seldom stored. */
TILE_FUNCTION void combine_stretch(const vector_block *basis, const double *weights, int64_t first,
                                   int64_t rows, double *sum)
{
    const int64_t fours = basis->count / 4, rest = basis->count % 4, stride = basis->stride;
    const double *all = basis->first + first;
    FOR_STEPS_AND_LANES(k, fours, i, rows) {
        const double *x = all + 4 * k * stride + i, *by = weights + 4 * k;
        sum[i] +=
            (by[0] * x[0] + by[1] * x[stride]) + (by[2] * x[2 * stride] + by[3] * x[3 * stride]);
    }
    FOR_STEPS_AND_LANES(k, rest, i, rows)
        sum[i] += weights[4 * fours + k] * all[(4 * fours + k) * stride + i];
}

/* It goes backwards, and so starts on what the projection has left in the cache. */
void extend_basis(vectors v, vector_block basis, const double *w, const double *weights,
                  double *sums)
{
    const int64_t stretches = stretches_of(&v), runs = device_caches();
    FOR_TILES(turn, stretches) {
        double own[STRETCH_ROWS], terms[1][TILE_LANES];
        const int64_t stretch = tile_on_way_back(turn, stretches, runs);
        const int64_t first = stretch * STRETCH_ROWS, rows = rows_of_stretch(&v, stretch);
        FOR_LANES(i, rows) own[i] = weights[basis.count] * w[first + i];
        combine_stretch(&basis, weights, first, rows, own);
        FOR_LANES(i, rows) {
            vector_at(basis, basis.count)[first + i] = own[i];
            own[i] = own[i] * v.unscale[first + i] * v.unscale[first + i];
        }
        for (int64_t j = 0; j <= basis.count; j++)
            multiply_stretch(vector_at(basis, j) + first, own, rows, terms,
                             sums + j * stretches + stretch);
    }
}

void add_combination(vectors v, vector_block basis, const double *weights, double *sum)
{
    const int64_t stretches = stretches_of(&v);
    FOR_TILES(stretch, stretches)
        combine_stretch(&basis, weights, stretch * STRETCH_ROWS, rows_of_stretch(&v, stretch),
                        sum + stretch * STRETCH_ROWS);
}
