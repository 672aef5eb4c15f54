/* Lennard-Jones particles in a periodic cube, in cells that a move edits in place.
 *
 * A coordinate is a fraction of the side in 32 bits, so a difference wraps to the nearest image by
 * itself. A pair's energy is rounded to ENERGY_UNIT, so sums are exact, and no order of the cells
 * or the slots can change a chain. */
#pragma once

#include "monte_carlo/lanes.h"

#define ENERGY_UNIT 0x1p-32

/* A site with so much energy is taken: a particle is within 0.375 of it. */
#define OVERLAP_ENERGY 0x1p19

enum { NO_PARTICLE = -1, WORDS_A_SLOT = 4, NUMBER_WORD = 3 };

typedef struct {
    uint32_t at[3];
} position;

/* One lane's part of the cube of cells around a site: a cell from the cube's corner, and a first
 * slot. */
typedef struct {
    uint16_t offsets[3], slot;
} cube_part;

/* All three searches are such a grid: all pairs are in one cell. */
typedef struct {
    int64_t side, slots; /* cells along an axis; of a cell */
    int64_t reach, parts,
        stride; /* cells from a site's to the corner; of the cube; a cell's lanes */
    const cube_part *cube;
    double sigma_squared, cutoff_squared; /* in a coordinate's units */
} cell_geometry;

/* One chain's. */
typedef struct {
    position *positions; /* by number */
    int32_t *slot_of;
    int32_t *counts; /* by cell */
    uint32_t *cells; /* [cells][x, y, z and number][slots] */
} fluid;

TILE_FUNCTION int64_t cell_along(const cell_geometry *grid, uint32_t x)
{
    return x * grid->side >> 32;
}

TILE_FUNCTION int64_t cell_of(const cell_geometry *grid, position x)
{
    return (cell_along(grid, x.at[0]) * grid->side + cell_along(grid, x.at[1])) * grid->side +
           cell_along(grid, x.at[2]);
}

TILE_FUNCTION uint32_t *words_of_cell(const cell_geometry *grid, fluid in, int64_t cell)
{
    return in.cells + cell * WORDS_A_SLOT * grid->slots;
}

TILE_FUNCTION bool has_room_at(const cell_geometry *grid, fluid in, position x)
{
    return in.counts[cell_of(grid, x)] < grid->slots;
}

TILE_FUNCTION void enter_cell(const cell_geometry *grid, fluid in, int32_t number, position x)
{
    const int64_t cell = cell_of(grid, x);
    uint32_t *slot = words_of_cell(grid, in, cell) + (in.slot_of[number] = in.counts[cell]++);
#pragma unroll
    for (int axis = 0; axis < 3; axis++) slot[axis * grid->slots] = x.at[axis];
    slot[NUMBER_WORD * grid->slots] = number;
    in.positions[number] = x;
}

/* The cell's last takes its slot. */
TILE_FUNCTION void leave_cell(const cell_geometry *grid, fluid in, int32_t number)
{
    const int64_t cell = cell_of(grid, in.positions[number]);
    const int32_t gap = in.slot_of[number], last = --in.counts[cell];
    uint32_t *words = words_of_cell(grid, in, cell);
#pragma unroll
    for (int k = 0; k < WORDS_A_SLOT; k++)
        words[k * grid->slots + gap] = words[k * grid->slots + last];
    in.slot_of[words[NUMBER_WORD * grid->slots + gap]] = gap;
}

/* The last particle takes its number. */
TILE_FUNCTION void remove_particle(const cell_geometry *grid, fluid in, int32_t number,
                                   int32_t last)
{
    leave_cell(grid, in, number);
    if (number == last) return;
    const position x = in.positions[number] = in.positions[last];
    in.slot_of[number] = in.slot_of[last];
    words_of_cell(grid, in, cell_of(grid, x))[NUMBER_WORD * grid->slots + in.slot_of[number]] =
        number;
}

typedef uint32_t slot_words __attribute__((ext_vector_type(SLOTS_AT_ONCE), aligned(4)));
typedef int32_t slot_integers __attribute__((ext_vector_type(SLOTS_AT_ONCE), aligned(4)));
typedef int64_t slot_masks __attribute__((ext_vector_type(SLOTS_AT_ONCE)));
typedef double slot_reals __attribute__((ext_vector_type(SLOTS_AT_ONCE)));

/* In ENERGY_UNITs: a site's energy with one part's particles, but for one. */
TILE_FUNCTION int64_t energy_with_part(const cell_geometry *grid, fluid in, position site,
                                       int32_t left_out, cube_part part)
{
    int64_t cell = 0;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        int64_t along = cell_along(grid, site.at[axis]) - grid->reach + part.offsets[axis];
        along += along < 0 ? grid->side : 0;
        cell = cell * grid->side + along - (along >= grid->side ? grid->side : 0);
    }
    const uint32_t *words = words_of_cell(grid, in, cell);
    const int32_t count = in.counts[cell];
    slot_integers places = part.slot;
#pragma unroll
    for (int k = 0; k < SLOTS_AT_ONCE; k++) places[k] += k;
    slot_reals sums = 0;
#pragma nounroll
    for (int64_t slot = part.slot, step = grid->stride * SLOTS_AT_ONCE; slot < count;
         slot += step, places += (int32_t)step) {
        /* A slot that does not count is put half the box away. */
        const slot_integers counts =
            (places < count) &
            (*(const slot_integers *)(words + NUMBER_WORD * grid->slots + slot) != left_out);
        slot_reals squares = 0;
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            slot_integers gaps =
                (slot_integers)(*(const slot_words *)(words + axis * grid->slots + slot) -
                                site.at[axis]);
            if (axis == 0) gaps = (gaps & counts) | (INT32_MIN & ~counts);
            const slot_reals gap = __builtin_convertvector(gaps, slot_reals);
            squares = __builtin_elementwise_fma(gap, gap, squares);
        }
        const slot_reals inverse = grid->sigma_squared / squares,
                         sixth = inverse * inverse * inverse;
        /* Adding 1.5 2^20 rounds to the unit. At a distance of 0 this is infinite, and no NaN. */
        const slot_reals energy =
            __builtin_elementwise_fma(4 * sixth, sixth - 1, (slot_reals)0x1.8p20) - 0x1.8p20;
        sums += (slot_reals)((slot_masks)energy & (slot_masks)(squares < grid->cutoff_squared));
    }
    const double sum = SUM_OF_SLOTS(sums);
    return (int64_t)((sum < 2 * OVERLAP_ENERGY ? sum : 2 * OVERLAP_ENERGY) / ENERGY_UNIT);
}
