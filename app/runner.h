#pragma once

#include "workspace.h"

/* Collective. Runs the steps, and leaves the output, the partial file or a checkpoint. `started` is
 * the time from which time_limit counts. */
bool run_plan(plan *job, workspace *files, attributes *provenance, bool resumes, double started);
