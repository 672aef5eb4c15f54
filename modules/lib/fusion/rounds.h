/* Runs a fused operator on all ranks. */
#pragma once

#include "fusion/cuboids.h"
#include "fusion/workshop.h"

/* Collective. Leaves the result in its root's holding. */
void run_fused_operator(workshop *in, fused_operator *op);
