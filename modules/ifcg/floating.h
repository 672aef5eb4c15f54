/* Systems whose rows sum to 0. */
#pragma once

#include "ifcg/solver.h"

bool is_floating(sparse *matrix);
bool balance_load(solver *s); /* false if b is too far from a sum of 0 */
void centre_solution(solver *s);
