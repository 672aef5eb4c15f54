/* The singular systems that have an obvious solution. All of these are collective. */
#pragma once

#include "krylov/solver_step.h"

/* If the system's matrix has rows of zeros, it becomes a copy with a 1 on their diagonals. Returns
 * those as double [rows], or an empty buffer. */
buffer mend_empty_rows(kept_system *kept);

/* Fails unless b is 0 in those rows. A manufactured b, from the copy, is made so. */
bool check_empty_rows(buffer *empty_rows, step_sides *operands, bool is_manufactured);

/* A floating matrix with its greatest diagonal entry doubled is regular. For a balanced b, its
 * solution is the one of the floating system's that is 0 in that row. */
sparse pinned_matrix(scaled_matrix *floating);

/* A copy of b less each column's mean. Fails if one is too far out of balance. */
buffer balanced_loads(krylov_sides sides, scaled_matrix *floating);
