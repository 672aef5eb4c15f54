/* Runs a plan's steps in order, and stores what they give. */
#pragma once

#include "workspace.h"

/* Collective. `provenance` becomes the attributes of the output's root. */
bool run_plan(plan *job, workspace *files, attributes *provenance);
