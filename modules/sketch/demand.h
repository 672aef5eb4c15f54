/* From the results backward: which ranks need each event, and for how long. What no rank needs is
 * dropped, and what need not be stored is inlined into its users. */
#pragma once

#include "sketch/trace.h"

void find_demands(sketch_plan *plan);

/* The ranks whose blocks, or pieces of a fold, make up a join. */
table_id holders_of(sketch_plan *plan, const event *join);

/* The ranks that have one of some ranks on their line along an axis. */
table_id lines_through(sketch_plan *plan, table_id ranks, int axis);

/* The ranks that are the sources of some ranks' copies. */
table_id senders_for(sketch_plan *plan, const event *copy, table_id receivers);
