/* Reads and plans steps before any has run: every pass of a study, and an iteration's first. */
#pragma once

#include "planned_step.h"

/* Not collective. Returns the step that failed, or NULL. */
planned_step *check_steps(scope *of);
