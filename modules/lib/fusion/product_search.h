/* The least or greatest along the rows of a shallow product plus a row and a column, as in the
 * search for each point's nearest centre. The product never leaves the registers. */
#pragma once

#include "formula/program.h"

enum { SEARCHED_PRODUCT, POINT_TERM, CENTRE_TERM, SEARCH_TERMS };

/* A point is an index along the kept axis, and a centre one along the reduced axis. */
typedef struct {
    bool applies;
    int sources[SEARCH_TERMS];    /* of the program */
    double weights[SEARCH_TERMS]; /* 0 for a term that is absent */
    int sums_above[SEARCH_TERMS]; /* in the formula */
} product_search;

/* For a reduction, and the program of what it folds. */
product_search product_search_of(const node *reduction, const program *folded,
                                 const bool *is_stored);

/* `operands` are the product's, over (row, column, depth). `first` is the first centre's place. */
void search_product(const product_search *plan, const array_window *sources,
                    const array_window operands[2], int64_t depth, int64_t first,
                    const sweep *over);
