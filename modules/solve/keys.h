/* The keys of `solve`, after those that it shares with `ifcg`. */
#pragma once

#include "krylov/solver_step.h"

enum { FACTORS_KEY = SOLVER_KEY_COUNT, METHOD_KEY, RESTART_KEY, REFINE_KEY, FIRST_FACTOR_KEY };

typedef enum { BY_AUTO, BY_IFCG, BY_GMRES, BY_BICGSTAB, BY_DIRECT } solve_method;

static const char *const solve_method_names[] = {"auto",     "ifcg",   "gmres",
                                                 "bicgstab", "direct", NULL};
