/* Solves with the factors, and refines x against the matrix as it was given. */
#pragma once

#include "direct/substitution.h"
#include "direct/whole_matrix.h"

/* A backward error above this is a failure. */
#define WORST_BACKWARD_ERROR 1e-10

/* Each is the worst right-hand side's. */
typedef struct {
    double backward_error, relative_residual, scaled_residual;
    int64_t refinements;
    list history; /* of double: the relative residual of each x in turn, from the 1 of x = 0 on */
} refinement_report;

/* Kept from one solve to the next. */
typedef struct {
    buffer weights; /* 1 / |a_ii|, or else 1 over the row's largest */
    buffer b, x, other_x, residual, figures, units;
} refinement_room;

/* B and X are whole and on the device, with a row of `columns` elements for each of the matrix's.
 */
typedef struct {
    const double *b;
    double *x;
    int64_t columns;
    double tolerance; /* a relative residual above it is worth another step */
    bool is_thorough; /* else x is refined only until it is acceptable */
} right_sides;

/* Collective. */
void solve_and_refine(triangular_solver *with, whole_matrix *a, refinement_room *room,
                      right_sides sides, context *run, refinement_report *report);

void refinement_room_free(refinement_room *of);
void refinement_report_free(refinement_report *of);
