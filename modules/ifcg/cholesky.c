#include "ifcg/cholesky.h"

/* The diagonal is 1, so a pivot below this has lost nearly all of it, and counts as a breakdown. A
 * block that breaks down has its diagonal raised, by FIRST_SHIFT and then by twice as much each
 * time; a block that is diagonally dominant cannot break down, so this ends. */
static const double LEAST_PIVOT = 1e-10, FIRST_SHIFT = 1e-3;

typedef struct {
    const int64_t *starts;
    const int32_t *columns;
    double *values;
} triangle_view;

typedef struct {
    const int32_t *first_level, *level_starts, *order;
    triangle_view lower, upper;
    double *inverse_pivots;
} factor_view;

static triangle_view triangle_on_device(triangle *of)
{
    return (triangle_view){on_device(&of->starts, READ), on_device(&of->columns, READ),
                           on_device(&of->values, UPDATE)};
}

static factor_view factor_on_device(block_cholesky *of)
{
    return (factor_view){on_device(&of->first_level, READ), on_device(&of->level_starts, READ),
                         on_device(&of->order, READ),       triangle_on_device(&of->lower),
                         triangle_on_device(&of->upper),    on_device(&of->inverse_pivots, UPDATE)};
}

/* l_ij = (a_ij - sum_k l_ik d_k l_jk) / d_j  and  d_i = 1 + shift - sum_j l_ij^2 d_j. Row j is
 * walked and row i searched, so that one dense row costs no more than its length. */
static inline void factor_row(const factor_view *f, const sparse_view *a, const double *scale,
                              const int32_t *position, int64_t place, double shift)
{
    const triangle_view l = f->lower;
    const int64_t i = f->order[place], from = l.starts[place], to = l.starts[place + 1];
    const double *entries =
        a->values + first_not_below(a->indices, a->starts[i], a->starts[i + 1], i) - to;

    /* Until the row is done it holds l_ij d_j. */
    for (int64_t at = from; at < to; at++) {
        const int64_t j = l.columns[at], row_j = position[j];
        double sum = scale[i] * entries[at] * scale[j];
        for (int64_t other = l.starts[row_j], own = from; other < l.starts[row_j + 1] && own < at;
             other++) {
            if (l.columns[own] < l.columns[other])
                own = first_not_below(l.columns, own + 1, at, l.columns[other]);
            if (own < at && l.columns[own] == l.columns[other])
                sum -= l.values[own++] * l.values[other];
        }
        l.values[at] = sum;
    }
    double pivot = 1 + shift;
    for (int64_t at = from; at < to; at++) {
        const double multiplier = l.values[at] * f->inverse_pivots[position[l.columns[at]]];
        pivot -= multiplier * l.values[at];
        l.values[at] = multiplier;
    }
    f->inverse_pivots[place] = pivot > LEAST_PIVOT ? 1 / pivot : 0;
}

/* Factors the blocks that have a shift, and gives those that break down a larger one and the others
 * none (-1). Returns how many broke down. */
static int64_t factor_blocks(factor_view f, int64_t blocks, sparse_view a, const double *scale,
                             const int32_t *position, double *shifts)
{
    FOR_TILES(block, blocks) {
        const double shift = shifts[block];
        if (shift < 0) continue;
        for (int64_t level = f.first_level[block]; level < f.first_level[block + 1]; level++) {
            const int64_t first = f.level_starts[level];
            FOR_LANES(lane, f.level_starts[level + 1] - first)
                factor_row(&f, &a, scale, position, first + lane, shift);
        }
    }
    int64_t broken = 0;
    FOR_EACH_REDUCING(block, blocks, reduction(+ : broken)) {
        if (shifts[block] < 0) continue;
        const int64_t end = f.level_starts[f.first_level[block + 1]];
        int64_t place = f.level_starts[f.first_level[block]];
        while (place < end && f.inverse_pivots[place] > 0) place++;
        const double next = shifts[block] > 0 ? 2 * shifts[block] : FIRST_SHIFT;
        shifts[block] = place < end && next < 0x1p40 ? next : -1;
        broken += shifts[block] > 0;
    }
    return broken;
}

void block_cholesky_build(block_cholesky *made, scaled_matrix *a, int64_t block_rows)
{
    const int64_t rows = a->rows;
    made->blocks = block_rows ? divide_up(rows, block_rows) : least(a->tiles, device_width());
    SCOPED(buffer) positions = lay_out_factor(made, a->source);
    SCOPED(buffer) shifts = buffer_zeroed(made->blocks, sizeof(double));
    made->inverse_pivots = buffer_of(rows, sizeof(double));
    const factor_view f = factor_on_device(made);
    const int32_t *position = on_device(&positions, READ);
    while (factor_blocks(f, made->blocks, sparse_on_device(a->source), on_device(&a->scale, READ),
                         position, on_device(&shifts, UPDATE)))
        continue;

    /* The transpose, so that the backward solve too reads by rows. */
    FOR_EACH(place, rows) {
        for (int64_t at = f.upper.starts[place]; at < f.upper.starts[place + 1]; at++) {
            const int64_t below = position[f.upper.columns[at]];
            f.upper.values[at] = f.lower.values[first_not_below(
                f.lower.columns, f.lower.starts[below], f.lower.starts[below + 1], f.order[place])];
        }
    }
}

static inline double row_product(triangle_view t, int64_t place, const double *y)
{
    double sum = 0;
    for (int64_t at = t.starts[place]; at < t.starts[place + 1]; at++)
        sum += t.values[at] * y[t.columns[at]];
    return sum;
}

void block_cholesky_solve(block_cholesky *factor, const double *x, double *y, const int64_t *halt)
{
    const factor_view f = factor_on_device(factor);
    const int64_t blocks = factor->blocks;
    FOR_TILES(block, blocks) {
        if (*halt) continue;
        const int64_t first_level = f.first_level[block], end_level = f.first_level[block + 1];
        for (int64_t level = first_level; level < end_level; level++) {
            const int64_t first = f.level_starts[level];
            FOR_LANES(lane, f.level_starts[level + 1] - first) {
                const int64_t row = f.order[first + lane];
                y[row] = x[row] - row_product(f.lower, first + lane, y);
            }
        }
        for (int64_t level = end_level - 1; level >= first_level; level--) {
            const int64_t last = f.level_starts[level + 1] - 1;
            FOR_LANES(lane, last + 1 - f.level_starts[level]) {
                const int64_t row = f.order[last - lane];
                y[row] =
                    y[row] * f.inverse_pivots[last - lane] - row_product(f.upper, last - lane, y);
            }
        }
    }
}

void block_cholesky_free(block_cholesky *of)
{
    buffer *all[] = {&of->first_level,   &of->level_starts,  &of->order,        &of->lower.starts,
                     &of->lower.columns, &of->lower.values,  &of->upper.starts, &of->upper.columns,
                     &of->upper.values,  &of->inverse_pivots};
    for (int i = 0; i < COUNT_OF(all); i++) buffer_free(all[i]);
}
