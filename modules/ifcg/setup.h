/* From a system to a solver that is ready to start. */
#pragma once

#include "ifcg/solver.h"

/* The solver needs its settings, context, b and x. Leaves b, in its unit, in n. */
bool solver_prepare(solver *s, ifcg_system *system);
