/* The solver's form of a matrix: S A S, with S diagonal, chosen so that the diagonal becomes 1.
 * Each off-diagonal entry of this rank's rows is in one of five parts. */
#pragma once

#include "ranks/halo.h"
#include "sparse/lanes.h"
#include "sparse/listed_rows.h"

enum { TILE_ROWS = TILE_LANES };

/* Diagonals that are full enough to store whole. They need no indices, and one above the main
 * diagonal serves its mirror below as well. */
typedef struct {
    int64_t reach;  /* the greatest offset */
    int64_t stride; /* from one band to the next */
    buffer offsets; /* int32_t [count], rising */
    buffer band_at; /* int32_t [reach + 1]: an offset's band, or -1 */
    buffer values;  /* double: zeros for `reach` rows before the first, then [count][stride] */
} bands;

/* The other entries of short rows, a tile at a time. The tile's rows are sorted by falling length,
 * and step k holds the k-th entry of each row that has one, so there is no padding. */
typedef struct {
    buffer first_step;  /* int64_t [tiles + 1] */
    buffer step_starts; /* int64_t [steps + 1] */
    buffer lane_rows;   /* uint8_t [tiles][TILE_ROWS]: the tile's row that each lane works on */
    buffer columns;     /* int32_t [entries] */
    buffer values;      /* double [entries] */
} jagged_rows;

/* In place of bands and jagged rows: each GROUP_LANES rows share the union of their columns, which
 * is padded to whole pairs. */
typedef struct {
    buffer starts;  /* int64_t [tiles * TILE_ROWS / GROUP_LANES + 1], in pairs */
    buffer columns; /* int32_t [pairs][2] */
    buffer values;  /* double [pairs][2][GROUP_LANES] */
} row_groups;

typedef struct {
    sparse *source;
    int64_t rows, tiles;
    double greatest_diagonal;
    bool has_positive_diagonal;
    int64_t bad_diagonal_row; /* if not, the first global row without one */
    buffer scale;             /* double [rows]: S */
    buffer inverse_roots;     /* double [rows]: of the diagonal's magnitudes; empty if S is that */
    buffer diagonal;          /* double [tiles * TILE_ROWS]; empty if it is 1 */

    bands bands;
    jagged_rows jagged;
    row_groups groups;
    listed_rows long_rows;  /* holds A S */
    listed_rows ghost_rows; /* entries in other ranks' columns; holds A */
    halo halo;
    int64_t products; /* so far */
} scaled_matrix;

/* Collective. Fails if the source is not finite and symmetric. Without `unit_diagonal`, S is only a
 * multiple of the identity that keeps the numbers in range. */
bool scaled_matrix_build(scaled_matrix *made, sparse *source, bool unit_diagonal);
void scaled_matrix_free(scaled_matrix *of);

/* A vector that the matrix multiplies has whole tiles, zero past its rows, and this many zeros
 * on either side. */
static inline int64_t vector_margin(const scaled_matrix *a) { return round_up(a->bands.reach, 8); }

/* A distance between arrays of `count` doubles, whole cache lines long, that keeps their equal
 * indices out of each other's cache sets. */
static inline int64_t staggered(int64_t count) { return round_up(count, 512) + 40; }

/* The stages of the build. `roots` is sqrt|a_ii| on the device; `ghosts` are global indices. */
bool check_symmetry(scaled_matrix *a, buffer *roots, const int64_t *ghosts);
double choose_bands(scaled_matrix *a); /* returns the entries a row that they would leave over */
void store_entries(scaled_matrix *a);
bool row_groups_pay(scaled_matrix *a, double left_over);
void store_row_groups(scaled_matrix *a);

/* The k-th of some samples from [0, n). Steps of the golden ratio fall in with no grid's period. */
static inline int64_t sample_of(int64_t k, int64_t samples, int64_t n)
{
    return samples == n ? k : n * (uint32_t)((uint64_t)k * 0x9e3779b9U) >> 32;
}
