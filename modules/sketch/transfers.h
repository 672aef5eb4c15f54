/* One rank's messages for the movements. All ranks begin and end these in one order, and an end
 * waits only for beginnings and for ends of the same movement, so none can wait for ever. */
#pragma once

#include "sketch/blocks.h"

/* Not collective. Makes the event's block and its messages, and may fail. */
void prepare_transfer(sketch_run *in, int32_t index);

/* If all ranks have prepared theirs, those begin; and otherwise they are forgotten. */
void begin_transfers(sketch_run *in, bool are_prepared);

void advance_transfers(sketch_run *in);

/* Even after a failure, since others may be waiting. Nothing is done for one that has ended. */
void end_transfer(sketch_run *in, int32_t index);
void end_all_transfers(sketch_run *in);
