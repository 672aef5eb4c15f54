/* One tile's elimination of a dense block that is stored by columns: LU with threshold pivoting, or
 * Cholesky of the lower triangle. */
#pragma once

#include "core/kernel.h"

enum { VECTOR_WORDS = VECTOR_BYTES / sizeof(double) };
typedef double real_vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(double))));

/* No multiplier may be larger. */
#define LARGEST_MULTIPLIER 100.0

/* In place of a count of pivots: the block is singular, or not positive definite. */
enum { BREAKDOWN = -1 };

/* The first of a block's notes has the count of pivots as its `row`. Note 1 + k tells of pivot k,
 * and of the column that was the k-th to fail. */
typedef struct {
    double pivot;
    int32_t row;     /* that changed places with row k */
    int32_t failure; /* that changed places with the last candidate */
} pivot_note;

/* Vectors may run past the last row, so each column has VECTOR_WORDS - 1 zeros after it. */
typedef struct {
    double *first;
    int64_t stride, rows, columns;
    int64_t candidate_rows, candidate_columns; /* the first so many are fully summed */
    int64_t is_symmetric;
} dense_block;

enum { PIVOTS_AT_ONCE = 8, SEARCHERS = LOCKSTEP_LANES, COLUMN_PARTS = LOCKSTEP_LANES > 1 ? 8 : 1 };

/* Magnitudes are ordered as their bits are, and NaN is then the largest. */
static inline int64_t magnitude_bits(double x)
{
    int64_t bits;
    __builtin_memcpy(&bits, &x, sizeof bits);
    return bits & INT64_MAX;
}

static inline int64_t largest_bits(const double *column, int64_t from, int64_t to)
{
    int64_t most = 0;
    for (int64_t i = from; i < to; i += SEARCHERS) most = greatest(most, magnitude_bits(column[i]));
    return most;
}

enum { TOO_SMALL = -2 };

TILE_FUNCTION void search_column(const double *column, int64_t k, int64_t candidates, int64_t rows,
                                 int64_t (*largest)[SEARCHERS])
{
    FOR_COLLIDING_LANES(lane, SEARCHERS) {
        largest[0][lane] = largest_bits(column, k + lane, candidates);
        largest[1][lane] = largest_bits(column, candidates + lane, rows);
    }
}

/* The candidate row with the largest entry in column k; TOO_SMALL; or BREAKDOWN if all are 0. */
TILE_FUNCTION int64_t find_pivot(const double *column, int64_t k, int64_t candidates, int64_t rows,
                                 int64_t (*largest)[SEARCHERS])
{
    search_column(column, k, candidates, rows, largest);
    int64_t best = 0, other = 0, row = k;
    for (int i = 0; i < SEARCHERS; i++) {
        best = greatest(best, largest[0][i]);
        other = greatest(other, largest[1][i]);
    }
    if (!greatest(best, other) || greatest(best, other) >= magnitude_bits(__builtin_inf()))
        return BREAKDOWN;
    while (magnitude_bits(column[row]) != best) row++;
    return magnitude_bits(column[row] * LARGEST_MULTIPLIER) >= other ? row : TOO_SMALL;
}

TILE_FUNCTION void swap_lines(double *a, double *b, int64_t step, int64_t count)
{
    FOR_COLLIDING_LANES(i, a == b ? 0 : count) {
        const double kept = a[i * step];
        a[i * step] = b[i * step];
        b[i * step] = kept;
    }
}

TILE_FUNCTION void divide_below(double *column, int64_t from, int64_t rows, double by,
                                pivot_note *note, double pivot, int64_t row)
{
    const double factor = 1 / by;
    FOR_COLLIDING_LANES(lane, greatest(divide_up(rows - from, VECTOR_WORDS), 1)) {
        if (from < rows) *(real_vector *)(column + from + lane * VECTOR_WORDS) *= factor;
        if (lane == 0) note->pivot = pivot, note->row = (int32_t)row;
    }
}

/* Subtracts what the pivots [k, k + depth) give to the rows below them, in the columns [from, to).
 * A lane keeps a vector of each pivot's multipliers. `most` is a constant, and at least the depth.
 */
TILE_FUNCTION void subtract_pivots(double *f, int64_t stride, int64_t rows, int64_t is_symmetric,
                                   int64_t k, int64_t depth, const int64_t most, int64_t from,
                                   int64_t to)
{
    const int64_t top = is_symmetric ? from : k + depth,
                  vectors = from < to ? divide_up(rows - top, VECTOR_WORDS) : 0;
    FOR_COLLIDING_LANES(lane, vectors * COLUMN_PARTS) {
        const int64_t row = top + (COLUMN_PARTS > 1 ? lane % vectors : lane) * VECTOR_WORDS,
                      end = is_symmetric ? least(to, row + VECTOR_WORDS) : to,
                      across = is_symmetric ? 1 : stride, down = is_symmetric ? stride : 1;
        real_vector multipliers[PIVOTS_AT_ONCE];
        int64_t offsets[PIVOTS_AT_ONCE];
#pragma unroll
        for (int i = 0; i < PIVOTS_AT_ONCE; i++) {
            if (i >= most) continue;
            const int64_t pivot = k + least(i, depth - 1);
            multipliers[i] =
                i < depth ? *(const real_vector *)(f + pivot * stride + row) : (real_vector){0};
            offsets[i] = pivot * down;
        }
        for (int64_t j = from + (COLUMN_PARTS > 1 ? lane / vectors : 0); j < end;
             j += COLUMN_PARTS) {
            const double *u = f + j * across;
            real_vector sum = *(real_vector *)(f + j * stride + row);
#pragma unroll
            for (int i = 0; i < PIVOTS_AT_ONCE; i++)
                if (i < most) sum -= multipliers[i] * u[offsets[i]];
            *(real_vector *)(f + j * stride + row) = sum;
        }
    }
}

/* The rows [k, k + depth) of U, in the columns [from, to). */
TILE_FUNCTION void solve_for_rows(double *f, int64_t stride, int64_t k, int64_t depth, int64_t from,
                                  int64_t to)
{
    FOR_COLLIDING_LANES(lane, depth > 1 ? to - from : 0) {
        const double *l = f + k * stride + k;
        double *column = f + (from + lane) * stride + k, u[PIVOTS_AT_ONCE];
#pragma unroll
        for (int i = 0; i < PIVOTS_AT_ONCE; i++) {
            if (i >= depth) continue;
            u[i] = column[i];
#pragma unroll
            for (int j = 0; j < i; j++) u[i] -= l[j * stride + i] * u[j];
            column[i] = u[i];
        }
    }
}

/* Eliminates column k, and updates the columns before `end`. Returns the pivot's row, or why not.
 */
TILE_FUNCTION int64_t take_pivot(const dense_block f, int64_t k, int64_t end, pivot_note *notes,
                                 int64_t (*largest)[SEARCHERS])
{
    double *column = f.first + k * f.stride;
    const int64_t row = !f.is_symmetric ? find_pivot(column, k, f.candidate_rows, f.rows, largest)
                        : column[k] > 0 && column[k] < __builtin_inf() ? k
                                                                       : BREAKDOWN;
    if (row < 0) return row;
    const double pivot = column[row];
    if (row != k) swap_lines(f.first + k, f.first + row, f.stride, f.columns);
    divide_below(column, k + !f.is_symmetric, f.rows,
                 f.is_symmetric ? __builtin_sqrt(pivot) : pivot, &notes[1 + k], pivot, row);
    subtract_pivots(f.first, f.stride, f.rows, f.is_symmetric, k, 1, 1, k + 1, end);
    return row;
}

TILE_FUNCTION void write_note(int32_t *place, int64_t number)
{
    FOR_COLLIDING_LANES(lane, 1) *place = (int32_t)number;
}

/* A column with no good pivot goes behind the other candidates, once all columns are up to date.
 * Returns the count of pivots, or BREAKDOWN. */
TILE_FUNCTION int64_t eliminate(const dense_block f, pivot_note *notes,
                                int64_t (*largest)[SEARCHERS])
{
    int64_t done = 0;
    for (int64_t left = f.candidate_columns; done < left;) {
        const int64_t first = done, end = least(first + PIVOTS_AT_ONCE, left);
        int64_t row = 0;
        while (done < end && row >= 0) {
            row = take_pivot(f, done, end, notes, largest);
            done += row >= 0;
        }
        if (row == BREAKDOWN) {
            done = BREAKDOWN;
            break;
        }
        if (done > first) {
            if (!f.is_symmetric)
                solve_for_rows(f.first, f.stride, first, done - first, end, f.columns);
            subtract_pivots(f.first, f.stride, f.rows, f.is_symmetric, first, done - first,
                            PIVOTS_AT_ONCE, end, f.columns);
        }
        if (row != TOO_SMALL) continue;
        write_note(&notes[1 + f.candidate_columns - left].failure, done);
        left--;
        swap_lines(f.first + done * f.stride, f.first + left * f.stride, 1, f.rows);
    }
    write_note(&notes->row, done);
    return done;
}

/* Both factors are kept as columns with their diagonals: L, and the transpose of U. */
TILE_FUNCTION void keep_lower(const double *f, int64_t from_stride, int64_t rows, int64_t pivots,
                              int64_t has_ones, double *lower, int64_t stride)
{
    FOR_STEPS_AND_LANES(k, pivots, i, rows)
        lower[k * stride + i] = has_ones && i == k ? 1 : f[k * from_stride + i];
}

TILE_FUNCTION void keep_upper(const double *f, int64_t from_stride, int64_t columns, int64_t pivots,
                              double *upper, int64_t stride)
{
    FOR_COLLIDING_LANES(lane, divide_up(columns, VECTOR_WORDS)) {
        const int64_t first = lane * VECTOR_WORDS, end = least(first + VECTOR_WORDS, columns);
        for (int64_t k = 0; k < least(pivots, end); k++)
            for (int64_t j = first; j < end; j++) upper[k * stride + j] = f[j * from_stride + k];
    }
}
