/* One lane's work on one row of a sparse product, by Gustavson's method: the rows of B that a row
 * of A picks are summed in a table. An element is one entry, or with a `side` of 4 a square tile.
 */
#pragma once

#include "core/kernel.h"
#include "core/short_sort.h"
#include "sparse/square_tiles.h"

typedef struct {
    const int64_t *starts;
    const int32_t *indices;
    const uint16_t *masks;
    const double *values;
} factor_rows;

/* For a pass that gathers a row's products before it sums them. */
enum { STAGE_SLOTS = 256 };
typedef struct {
    double terms[STAGE_SLOTS];
    int32_t columns[STAGE_SLOTS];
    uint8_t is_new[STAGE_SLOTS];
} row_stage;

/* A key is a row in its upper half and a column in its lower, so no row need clear the table. A
 * direct table has a slot for every column. In any other they are hashed, and a taken slot is
 * passed. */
typedef struct {
    uint64_t *keys;
    int32_t *found; /* the row's columns */
    uint16_t *masks;
    double *sums;
    uint64_t last_slot;
    row_stage *stage;
} row_table;

/* The lengths are counted into starts + 1, and the entries then written. */
typedef struct {
    int64_t *starts;
    int32_t *indices;
    double *values;
    int64_t rows, first_column;
} product_rows;

TILE_FUNCTION uint64_t slot_of(const row_table *table, uint64_t key, const bool is_direct)
{
    if (is_direct) return (uint32_t)key;
    uint64_t slot = (uint32_t)key * 0x9E3779B97F4A7C15 >> 32 & table->last_slot;
    while (table->keys[slot] != key && (table->keys[slot] ^ key) >> 32 == 0)
        slot = (slot + 1) & table->last_slot;
    return slot;
}

/* Column k of the first, times row k of the second. */
static inline unsigned mask_of_product(unsigned a, unsigned b)
{
    unsigned mask = 0;
#pragma unroll
    for (int k = 0; k < TILE_SIDE; k++) mask |= (a >> k & 0x1111) * (b >> TILE_SIDE * k & 0xF);
    return mask;
}

/* The four rows of the sum are apart, so nothing conflicts. */
TILE_FUNCTION void add_tile_product(const double *a, const double *b, bool is_first, double *sum)
{
    typedef double tile_row __attribute__((vector_size(TILE_SIDE * 8), aligned(8), may_alias));
    const tile_row *from = (const tile_row *)b, rows[] = {from[0], from[1], from[2], from[3]};
#pragma unroll
    for (int i = 0; i < TILE_SIDE; i++) {
        tile_row total = is_first ? (tile_row){0} : ((tile_row *)sum)[i];
#pragma unroll
        for (int k = 0; k < TILE_SIDE; k++) total += a[i * TILE_SIDE + k] * rows[k];
        ((tile_row *)sum)[i] = total;
    }
}

/* Returns how many columns the row has. */
TILE_FUNCTION int64_t accumulate_row(const factor_rows *a, const factor_rows *b, int64_t row,
                                     uint64_t stamp, const row_table *table, const int side,
                                     const bool with_values, const bool is_direct)
{
    int64_t count = 0;
    for (int64_t i = a->starts[row], row_end = a->starts[row + 1]; i < row_end; i++) {
        const double factor = side == 1 && with_values ? a->values[i] : 0;
        const unsigned factor_mask = side > 1 ? a->masks[i] : 0;
        for (int64_t j = b->starts[a->indices[i]], end = b->starts[a->indices[i] + 1]; j < end;
             j++) {
            const uint64_t key = stamp | (uint32_t)b->indices[j],
                           slot = slot_of(table, key, is_direct);
            const bool is_new = table->keys[slot] != key;
            table->keys[slot] = key;
            if (side > 1 || with_values) table->found[count] = (int32_t)key;
            count += is_new;
            if (side > 1)
                table->masks[slot] =
                    (is_new ? 0 : table->masks[slot]) | mask_of_product(factor_mask, b->masks[j]);
            if (side > 1 && with_values)
                add_tile_product(a->values + i * TILE_ELEMENTS, b->values + j * TILE_ELEMENTS,
                                 is_new, table->sums + slot * TILE_ELEMENTS);
            else if (with_values)
                table->sums[slot] = factor * b->values[j] + (is_new ? 0 : table->sums[slot]);
        }
    }
    return count;
}

/* Columns that lie close together are read off the table instead. */
TILE_FUNCTION void sort_columns(const row_table *table, uint64_t stamp, int64_t count,
                                const bool is_direct)
{
    enum { FEW = 32, SLOTS_A_COLUMN = 24 };
    int64_t low = INT32_MAX, high = 0;
    const bool may_scan = is_direct && count > FEW;
    for (int64_t i = 0; may_scan && i < count; i++)
        low = least(low, table->found[i]), high = greatest(high, table->found[i]);
    if (!may_scan || high - low > SLOTS_A_COLUMN * count) return sort_indices(table->found, count);
    for (int64_t column = low, i = 0; column <= high; column++) {
        table->found[i] = (int32_t)column;
        i += table->keys[column] == (stamp | column);
    }
}

TILE_FUNCTION void count_tile_rows(const row_table *table, uint64_t stamp, int64_t count,
                                   int64_t first, const product_rows *c, const bool is_direct)
{
    int64_t lengths[TILE_SIDE] = {0};
    for (int64_t k = 0; k < count; k++) {
        const unsigned mask =
            table->masks[slot_of(table, stamp | (uint32_t)table->found[k], is_direct)];
#pragma unroll
        for (int i = 0; i < TILE_SIDE; i++)
            lengths[i] += __builtin_popcount(mask >> TILE_SIDE * i & 0xF);
    }
#pragma unroll
    for (int i = 0; i < TILE_SIDE; i++)
        if (first + i < c->rows) c->starts[first + i + 1] = lengths[i];
}

TILE_FUNCTION void write_rows(const row_table *table, uint64_t stamp, int64_t count, int64_t first,
                              const product_rows *c, const int side, const bool is_direct)
{
    for (int i = 0; i < side && first + i < c->rows; i++) {
        int64_t at = c->starts[first + i];
        for (int64_t k = 0; k < count; k++) {
            const uint64_t slot = slot_of(table, stamp | (uint32_t)table->found[k], is_direct);
            for (unsigned bits = side > 1 ? table->masks[slot] >> side * i & 0xF : 1; bits;
                 bits &= bits - 1) {
                const int j = __builtin_ctz(bits);
                c->indices[at] = (int32_t)((int64_t)table->found[k] * side + j - c->first_column);
                c->values[at++] = table->sums[(slot * side + i) * side + j];
            }
        }
    }
}

TILE_FUNCTION void multiply_row(const factor_rows *a, const factor_rows *b, int64_t row,
                                const row_table *table, const product_rows *c, const int side,
                                const bool with_values, const bool is_direct)
{
    const uint64_t stamp = (uint64_t)(row + 1) << 32;
    const int64_t count = accumulate_row(a, b, row, stamp, table, side, with_values, is_direct);
    if (with_values) {
        sort_columns(table, stamp, count, is_direct);
        write_rows(table, stamp, count, row * side, c, side, is_direct);
    } else if (side > 1) {
        count_tile_rows(table, stamp, count, row * side, c, is_direct);
    } else {
        c->starts[row + 1] = count;
    }
}
