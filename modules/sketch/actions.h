/* Puts the needed events in an order of actions. A movement begins before the statement that
 * precedes it, if its block is there by then, and ends only when its result is read. */
#pragma once

#include "sketch/trace.h"

/* It also finds the most memory that the blocks take. */
void order_actions(sketch_plan *plan);

/* Of its largest block, or of a rank's share of it. */
int64_t most_held(sketch_plan *plan, const event *of);
