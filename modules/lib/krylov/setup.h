/* From a system to a solver that is ready to start. */
#pragma once

#include "krylov/solver.h"

/* Each column needs its settings, method, context, system, b and x. Leaves b, in its unit, in n. */
bool prepare_batch(solver_batch *batch);
