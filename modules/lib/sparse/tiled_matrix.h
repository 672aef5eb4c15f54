/* Any sparse matrix in the form that multiplies fastest: R A C, with R and C diagonal. An entry of
 * this rank's rows is on the diagonal, in a band, a jagged row, a row group or a long row, or else
 * among the operator's ghost rows. Only a rank with as many columns as rows has the first two.
 * tiling.h builds it, and tiled_product.h multiplies by it. */
#pragma once

#include "sparse/lanes.h"
#include "sparse/operator.h"

enum { TILE_ROWS = TILE_LANES };

/* Diagonals that are full enough to store whole. They need no indices. Each above the main
 * diagonal has its mirror below, whose entries are stored by column. */
typedef struct {
    int64_t reach;  /* the greatest offset */
    int64_t stride; /* from one band to the next */
    int64_t mirror; /* from a band to its mirror; 0 in a symmetric matrix */
    buffer offsets; /* int32_t [count], rising */
    buffer band_at; /* int32_t [reach + 1]: an offset's band, or -1 */
    buffer values; /* double: zeros for `reach` rows before the first, then [count][stride], and the
                      same for any mirrors */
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
    const double *row_scale, *column_scale; /* R and C, on the device; NULL for 1 */
    bool is_symmetric, has_unit_diagonal;   /* of R A C, which then takes less room */
} tiling_options;

typedef enum { NO_DIAGONAL, UNIT_DIAGONAL, STORED_DIAGONAL } diagonal_form;

typedef struct {
    sparse_operator *given;
    tiling_options options;
    int64_t rows, tiles;
    diagonal_form diagonal_form;
    buffer diagonal; /* double [tiles * TILE_ROWS], if it is stored */
    bands bands;
    jagged_rows jagged;
    row_groups groups;
    listed_rows long_rows; /* holds A C */
    int64_t products;      /* so far */
} tiled_matrix;

void tiled_matrix_free(tiled_matrix *of);

/* Both vectors of a product have whole tiles. The one that is multiplied is finite, is zero past
 * its elements, and has this many zeros on either side. */
static inline int64_t vector_margin(const tiled_matrix *a) { return round_up(a->bands.reach, 8); }

/* Zeroed vectors for either side of a product, with a shared margin between neighbours. */
vector_block tiled_vectors(const tiled_matrix *a, int64_t count, buffer *storage);

/* The same without the zeros, whose pages cost nothing until they are used. Before a vector is
 * first written, clear all but its elements. */
vector_block tiled_vector_room(const tiled_matrix *a, int64_t count, buffer *storage);
void clear_margins(const tiled_matrix *a, vector_block of);

/* For the kernels that store the entries. */
typedef struct {
    sparse_view a;
    const double *row_scale, *column_scale;
    int64_t has_diagonal;
} entry_source;

entry_source entry_source_of(const tiled_matrix *of, sparse_view side);

static inline double scaled_entry(const entry_source *from, int64_t row, int64_t column,
                                  double entry)
{
    return (from->row_scale ? from->row_scale[row] : 1) * entry *
           (from->column_scale ? from->column_scale[column] : 1);
}

static inline bool is_own_off_diagonal(const entry_source *from, int64_t row, int64_t column)
{
    return column >= 0 && column < from->a.columns && (column != row || !from->has_diagonal);
}
