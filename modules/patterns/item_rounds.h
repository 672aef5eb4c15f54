/* Takes each rank's items of a `mapreduce` through its reduction object. */
#pragma once

#include "patterns/mapping.h"

/* Collective. Returns this rank's entries, by rising keys. */
buffer reduce_in_rounds(mapping *of, step *self);
