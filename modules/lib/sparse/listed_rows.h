/* A few rows of a matrix, of any length, whose product is added to a vector. A short row is one
 * lane's work; a long one is cut into chunks, each the work of a tile. */
#pragma once

#include "core/vectors.h"
#include "data/sparse.h"

/* A row with more entries than this is long. */
enum { LONG_ROW = 256 };

/* Collects the entries, row by row. */
typedef struct {
    list rows;    /* int32_t */
    list starts;  /* int64_t */
    list columns; /* int32_t, one an entry: where it finds its x */
    list sources; /* int64_t, one an entry: where it lies in the source matrix */
} row_listing;

void listing_add(row_listing *to, int64_t row, int64_t column, int64_t source);
void row_listing_free(row_listing *of);

typedef struct {
    buffer rows;        /* int32_t [count] */
    buffer starts;      /* int64_t [count + 1] */
    buffer columns;     /* int32_t [entries] */
    buffer values;      /* double [entries] */
    buffer first_chunk; /* int64_t [count + 1] */
    buffer chunks;      /* range of entries */
    buffer chunk_sums;  /* double [chunks][vectors] */
} listed_rows;

/* Empties the listing. The values are the source's, times column_scale if that is given. */
void listed_rows_build(listed_rows *made, row_listing *listing, const double *source_values,
                       const double *column_scale, int64_t most_vectors);
void listed_rows_free(listed_rows *of);

typedef struct {
    double factor;
    const double *row_scale; /* optional */
    int64_t absolute;        /* add up the magnitudes of the terms */
    const int64_t *halt;     /* optional: do nothing if it is set */
} listed_terms;

/* Element i of vector j is first[i * element_stride + j * vector_stride]. */
typedef struct {
    const double *first;
    int64_t element_stride, vector_stride;
} listed_operand;

/* y += factor * row_scale * (rows x), for each of y's vectors. */
void add_listed_product(listed_rows *a, listed_terms how, listed_operand x, vector_block y);
