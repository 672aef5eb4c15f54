/* The analysis of a pattern: its fronts, and where each entry and each update goes in them. It is
 * whole on every rank, and made on the host. */
#pragma once

#include "ordering/ordering.h"

/* Rows and columns are numbered as the fronts take them. A front has its pivots and then its
 * border. */
typedef struct {
    int32_t first, pivots, border;
    int32_t parent; /* the count of fronts, for a root */
    int32_t first_child, next_sibling, first_descendant;
    int64_t first_border;
    range entries;
} tree_node;

enum { NO_FRONT = -1 };

/* The matrix's entry number `source` goes to this place of its front. */
typedef struct {
    int32_t source, row, column;
} front_entry;

typedef struct {
    int32_t n, count;
    bool is_symmetric; /* only the lower triangle is assembled */
    tree_node *nodes;  /* [count + 1], in postorder; the last holds the roots as its children */
    int32_t *rows, *columns; /* [n]: which of the matrix's each is */
    int32_t *borders;        /* rising within a front */
    buffer places;           /* int32_t: of each of those in the parent's front */
    buffer entries;          /* front_entry */
} assembly_tree;

typedef struct {
    ordering_method ordering;
    const int32_t *order; /* of the columns, in place of the ordering's; may be NULL */
    const int32_t
        *matched_rows; /* row matched_rows[j] goes with column j; NULL for a symmetric matrix */
} analysis_request;

/* Collective. */
bool build_assembly_tree(const graph *a, analysis_request request, context *run,
                         assembly_tree *made);

/* Of the factors' part from so many pivots of a front, and of making it. */
double factor_entries_of(double pivots, double order, bool is_symmetric);
double factor_flops_of(double pivots, double order, bool is_symmetric);

void assembly_tree_free(assembly_tree *of);
