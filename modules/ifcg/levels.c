/* The levels and the patterns of a block Cholesky factor. Finding levels is sequential. */
#include "ifcg/cholesky.h"

/* Levels do not reach across more rows than this, so that a solve stays in cache. */
enum { LEVEL_WINDOW = 4096 };

typedef struct {
    const int64_t *starts;
    const int32_t *indices;
} pattern;

/* A row's entries left of the diagonal, within its block. */
static range lower_part(pattern a, int64_t row, int64_t block_start)
{
    int64_t from = a.starts[row];
    while (a.indices[from] < block_start) from++;
    int64_t to = from;
    while (a.indices[to] < row) to++;
    return (range){from, to - from};
}

/* Numbers the levels through all blocks, and returns how many there are. */
static int32_t find_levels(pattern a, int64_t rows, int64_t blocks, int32_t *level,
                           int32_t *first_level)
{
    int32_t count = 0;
    for (int64_t block = 0; block < blocks; block++) {
        const range own = share_of(rows, block, blocks);
        int32_t floor = first_level[block] = count;
        for (int64_t row = own.first; row < own.first + own.count; row++) {
            if ((row - own.first) % LEVEL_WINDOW == 0) floor = count;
            const range part = lower_part(a, row, own.first);
            level[row] = floor;
            for (int64_t at = part.first; at < part.first + part.count; at++)
                level[row] = (int32_t)greatest(level[row], level[a.indices[at]] + 1);
            count = (int32_t)greatest(count, level[row] + 1);
        }
    }
    return first_level[blocks] = count;
}

/* Sorts the rows by level, and turns `level` into their positions. */
static void sort_by_level(block_cholesky *made, int64_t rows, int32_t levels, int32_t *level)
{
    made->level_starts = buffer_of(levels + 2, sizeof(int32_t));
    made->order = buffer_of(rows, sizeof(int32_t));
    int32_t *starts = on_host(&made->level_starts, WRITE), *order = on_host(&made->order, WRITE);
    if (failed()) return;
    for (int32_t k = 0; k < levels + 2; k++) starts[k] = 0;
    for (int64_t row = 0; row < rows; row++) starts[level[row] + 2]++;
    for (int32_t k = 0; k < levels; k++) starts[k + 2] += starts[k + 1];
    for (int32_t row = 0; row < rows; row++) {
        level[row] = starts[level[row] + 1]++;
        order[level[row]] = row;
    }
}

/* Passes over the lower entries. With no columns it counts each position's entries into starts[p +
 * 2]; with them it places the entries, which moves starts[p + 1] from a row's start to its end. */
static void spread_entries(pattern a, int64_t rows, int64_t blocks, const int32_t *position,
                           int64_t *const starts[2], int32_t *const columns[2])
{
    for (int64_t block = 0; block < blocks; block++) {
        const range own = share_of(rows, block, blocks);
        for (int32_t row = (int32_t)own.first; row < own.first + own.count; row++) {
            const range part = lower_part(a, row, own.first);
            for (int64_t at = part.first; at < part.first + part.count; at++) {
                const int32_t column = a.indices[at];
                if (columns) {
                    columns[0][starts[0][position[row] + 1]++] = column;
                    columns[1][starts[1][position[column] + 1]++] = row;
                } else {
                    starts[0][position[row] + 2]++;
                    starts[1][position[column] + 2]++;
                }
            }
        }
    }
}

buffer lay_out_factor(block_cholesky *made, sparse *source)
{
    const int64_t rows = source->own.count;
    const pattern a = {on_host(&source->starts, READ), on_host(&source->indices, READ)};
    buffer positions = buffer_of(rows, sizeof(int32_t));
    made->first_level = buffer_of(made->blocks + 1, sizeof(int32_t));
    int32_t *position = on_host(&positions, WRITE);
    int32_t *first_level = on_host(&made->first_level, WRITE);
    if (failed()) return positions;
    sort_by_level(made, rows, find_levels(a, rows, made->blocks, position, first_level), position);

    triangle *const sides[] = {&made->lower, &made->upper};
    int64_t *starts[2];
    int32_t *columns[2];
    for (int side = 0; side < 2; side++) {
        int64_t *counts = starts[side] = allocate_zeroed(rows + 2, sizeof *counts);
        sides[side]->starts = buffer_adopt((void *)&counts, rows + 1, sizeof *counts);
    }
    if (failed()) return positions;
    spread_entries(a, rows, made->blocks, position, starts, NULL);
    for (int side = 0; side < 2; side++) {
        const int64_t entries = counts_to_starts(starts[side] + 1, rows);
        sides[side]->columns = buffer_of(entries, sizeof(int32_t));
        sides[side]->values = buffer_of(entries, sizeof(double));
        columns[side] = on_host(&sides[side]->columns, WRITE);
    }
    if (!failed()) spread_entries(a, rows, made->blocks, position, starts, columns);
    return positions;
}
