/* A matrix, and what solves build from it. Each part is kept for as long as its settings stay the
 * same. It must stay where it is. */
#pragma once

#include "core/timers.h"
#include "krylov/renumbering.h"
#include "precondition/preconditioner.h"

/* The most right-hand sides that go through one product. */
enum { MOST_COLUMNS = 8 };

typedef struct {
    bool takes_any, has_fixed_rows; /* as in scaled_matrix.h */
    reorder_choice reorder;
    int64_t columns;
    preconditioner_settings preconditioner; /* with near-null vectors in the given order */
} system_settings;

typedef struct {
    sparse *given;
    system_settings settings;
    bool is_numbered, is_scaled, is_preconditioned;
    renumbering order;
    scaled_matrix a;
    preconditioner m;
} krylov_system;

/* Collective. The first stops short of the preconditioner, so that the matrix can be looked at.
 * They fail if it is not finite, or not symmetric where it must be. */
bool scale_system(krylov_system *of, const system_settings *settings, timers *clock);
bool prepare_system(krylov_system *of, const system_settings *settings, timers *clock);

/* Keeps the given matrix. */
void krylov_system_free(krylov_system *of);

/* Collective. Each rank's rows of `width` reals, in `room` unless the two orders are the same. */
const double *in_solver_order(krylov_system *of, const double *rows, int64_t width, buffer *room);
