/* The nodes that are operators by themselves: layouts, gathers, and all that is sparse. */
#pragma once

#include "fusion/workshop.h"

/* Collective. Leaves the node in its holding. */
void run_unfused(workshop *in, const node *x);

/* For a plan; NULL if it only lays data out. */
const char *unfused_name(const node *x);
