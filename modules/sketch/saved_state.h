/* A sketch's state is the blocks that are alive after some actions. */
#pragma once

#include "sketch/blocks.h"

/* Collective. Returns whether to go on. */
bool pause_sketch_if_asked(sketch_run *in, int64_t done);

/* Collective. Returns the actions that have been taken. */
int64_t restore_sketch(sketch_run *in, record *saved);
