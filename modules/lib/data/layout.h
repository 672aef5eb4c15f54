/* Which rank holds which part of a dense array. Every rank knows the whole layout. A rank stores
 * its boxes one after another, in the order of the list, each in C order. */
#pragma once

#include "core/shape.h"
#include "ranks/partition.h"

typedef struct {
    box box;
    int64_t rank;
} placed_box;

typedef struct {
    list boxes; /* of placed_box */
} layout;

/* An empty box is left out. */
void layout_add(layout *to, box part, int rank);
void layout_add_range(layout *to, shape of, range flat, int rank);

/* Each rank holds its even share of the flat indices. */
layout flat_layout(shape of);

/* Each rank holds its range of the flat indices, or of the first axis: whole rows. */
layout layout_of_ranges(shape of, const partition *flat);
layout layout_of_rows(shape of, const partition *rows);

/* Each rank holds a copy of it all. Only for what is read. */
layout layout_of_copies(shape of);

/* The elements that a rank holds. */
int64_t layout_count(const layout *of, int rank);

layout layout_copy(const layout *of);
bool layouts_equal(const layout *a, const layout *b);
void layout_free(layout *of);
