/* A stored node's data, while a formula runs. */
#pragma once

#include "formula/graph.h"
#include "sparse/column_map.h"

typedef struct holding {
    int users; /* the operators, results and borrowers that are yet to be done with it */

    layout layout;
    buffer *data; /* its own, a lender's or an input's */
    buffer own;
    struct holding *lender;

    sparse *matrix; /* its own, an input's, or one that is kept between runs */
    sparse own_matrix;
    column_map *map, own_map;
    partition entries; /* once they have been counted */
    bool has_counted;
} holding;

/* An array of its own in a layout, which it takes over; yet to be written. */
void hold_new(holding *to, layout *boxes, size_t size);

/* The lender's data. It is taken over if nothing else wants it. */
void hold_same_data(holding *to, holding *lender);

/* Collective. The same array in a layout, which it takes over. Returns the words received. */
int64_t hold_in_layout(holding *to, holding *from, layout *wanted);

void hold_matrix(holding *to, sparse made);

/* Collective. How a matrix's entries are shared, as a vector. */
const partition *entries_partition(holding *matrix);

/* Its data for good: taken over if this is the last use, and else copied. */
buffer take_data(holding *from);
sparse take_matrix(holding *from);

/* Ends one use, and frees it after the last. */
void holding_release(holding *of);
void holding_free(holding *of);

int64_t holding_bytes(const holding *of);
