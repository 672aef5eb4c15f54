/* What a stopped solve needs in order to go on. */
#pragma once

#include "ifcg/solver.h"

void save_solver(solver *s, const ifcg_report *report);
bool restore_solver(solver *s, ifcg_report *report);
