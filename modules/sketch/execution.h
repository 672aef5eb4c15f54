/* Takes a plan's actions on this rank. */
#pragma once

#include "sketch/trace.h"

/* Collective. Leaves the step's values and facts. */
void execute_sketch(sketch_plan *plan);
