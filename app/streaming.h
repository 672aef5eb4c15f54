/* Chooses the values that are never held whole. */
#pragma once

#include "planned_step.h"

/* After the estimate of memory. A source streams if its value is too large, and all who use that
 * can take it box by box. Those steps are planned and estimated again. */
void choose_streams(scope *top);
