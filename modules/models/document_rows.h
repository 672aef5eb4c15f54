/* A document's row of D, in cells of 32 bits that are read eight at a time.
 *
 * A sparse row's cell has a topic above a count; a larger count takes several cells, and cells of 0
 * fill the row up. A row is dense where that takes no more room: eight cells then hold sixteen
 * topics' counts, of which the first eight are in the lower halves. */
#pragma once

#include "core/kernel.h"
#include "formula/elementary.h"

enum { MOST_TOPICS = 65535, MOST_IN_A_CELL = 65535, CELLS_AT_ONCE = 8, TOPICS_AT_ONCE = 16 };

typedef struct {
    int64_t first_cell;
    int32_t cells, length;
} document_row;

typedef float cell_weights __attribute__((ext_vector_type(CELLS_AT_ONCE), aligned(4)));
typedef uint32_t cell_words __attribute__((ext_vector_type(CELLS_AT_ONCE), aligned(4)));
typedef int32_t cell_counts __attribute__((ext_vector_type(CELLS_AT_ONCE)));

ELEMENTARY uint32_t upper_half(uint32_t cell) { return cell >> 16; }
ELEMENTARY uint32_t lower_half(uint32_t cell) { return cell & MOST_IN_A_CELL; }

ELEMENTARY bool has_dense_row(int64_t length, int64_t topics)
{
    return topics <= 2 * length && length <= MOST_IN_A_CELL;
}

ELEMENTARY uint32_t dense_cell_of(uint32_t topic)
{
    return topic / TOPICS_AT_ONCE * CELLS_AT_ONCE + topic % CELLS_AT_ONCE;
}

ELEMENTARY uint32_t dense_shift_of(uint32_t topic) { return topic & CELLS_AT_ONCE ? 16 : 0; }

ELEMENTARY int32_t dense_count(const uint32_t *cells, uint32_t topic)
{
    return (int32_t)lower_half(cells[dense_cell_of(topic)] >> dense_shift_of(topic));
}

typedef struct {
    const uint32_t *cells;
    int32_t count, is_dense;
} row_cells;

/* A word's tokens in one document follow each other. A dense row is weighed again sooner than a
 * core recovers from a wrong guess. */
ELEMENTARY bool is_same_sparse_row(row_cells a, row_cells b)
{
    return !a.is_dense && a.cells == b.cells;
}

/* Beyond its first line. */
ELEMENTARY void fetch_row(row_cells row)
{
    prefetch_bytes(row.cells, 64, least(4L * row.count - 32, 1024));
}

/* The counts of two topics. */
ELEMENTARY void count_in_row(row_cells row, uint32_t first, uint32_t second, int32_t *counts)
{
    if (row.is_dense) {
        counts[0] = dense_count(row.cells, first), counts[1] = dense_count(row.cells, second);
        return;
    }
    cell_words firsts = 0, seconds = 0;
#pragma nounroll
    for (int32_t i = 0; i < row.count; i += CELLS_AT_ONCE) {
        const cell_words some = *(const cell_words *)(row.cells + i);
        firsts += some & (uint32_t)MOST_IN_A_CELL & (cell_words)(some >> 16 == first);
        seconds += some & (uint32_t)MOST_IN_A_CELL & (cell_words)(some >> 16 == second);
    }
    counts[0] = (int32_t)__builtin_reduce_add(firsts),
    counts[1] = (int32_t)__builtin_reduce_add(seconds);
}

#define AS_WEIGHTS(counts) __builtin_convertvector((cell_counts)(counts), cell_weights)

/* A row is taken as eight columns. Leaves the running totals of their sums of D[d, k] phi[k]. */
ELEMENTARY void weigh_columns(row_cells row, const float *phi, cell_weights *ends)
{
    cell_weights sums = 0;
    if (row.is_dense) {
        cell_weights uppers = 0;
#pragma nounroll
        for (int64_t i = 0; i < row.count; i += CELLS_AT_ONCE) {
            const cell_words some = *(const cell_words *)(row.cells + i);
            const cell_weights *pair = (const cell_weights *)(phi + 2 * i);
            sums += pair[0] * AS_WEIGHTS(some & (uint32_t)MOST_IN_A_CELL);
            uppers += pair[1] * AS_WEIGHTS(some >> 16);
        }
        sums += uppers;
    } else {
#pragma nounroll
        for (int64_t i = 0; i < row.count; i += CELLS_AT_ONCE) {
            cell_weights gathered;
#pragma unroll
            for (int j = 0; j < CELLS_AT_ONCE; j++) gathered[j] = phi[upper_half(row.cells[i + j])];
            sums += gathered *
                    AS_WEIGHTS(*(const cell_words *)(row.cells + i) & (uint32_t)MOST_IN_A_CELL);
        }
    }
    const cell_weights none = 0;
    sums += __builtin_shufflevector(sums, none, 8, 0, 1, 2, 8, 4, 5, 6);
    sums += __builtin_shufflevector(sums, none, 8, 8, 0, 1, 8, 8, 4, 5);
    *ends = sums + __builtin_shufflevector(sums, none, 8, 8, 8, 8, 3, 3, 3, 3);
}

/* The topic at which those sums pass x. Rounding can carry it past the last of a dense row. */
ELEMENTARY int32_t topic_in_row(row_cells row, const float *phi, const cell_weights *ends, float x)
{
    const int32_t column = (int32_t)least(-__builtin_reduce_add(*ends <= x), CELLS_AT_ONCE - 1);
    x -= column ? ((const float *)ends)[column - 1] : 0;
    int32_t passed = 0;
    if (row.is_dense) {
#pragma nounroll
        for (int64_t i = 0; i < row.count; i += CELLS_AT_ONCE) {
            const uint32_t cell = row.cells[i + column];
            x -= (float)(int32_t)lower_half(cell) * phi[2 * i + column];
            passed += x >= 0;
            x -= (float)(int32_t)upper_half(cell) * phi[2 * i + CELLS_AT_ONCE + column];
            passed += x >= 0;
        }
        return passed * CELLS_AT_ONCE + column;
    }
#pragma nounroll
    for (int64_t i = column; i < row.count - CELLS_AT_ONCE; i += CELLS_AT_ONCE) {
        x -= (float)(int32_t)lower_half(row.cells[i]) * phi[upper_half(row.cells[i])];
        passed += x >= 0;
    }
    return (int32_t)upper_half(row.cells[passed * CELLS_AT_ONCE + column]);
}
