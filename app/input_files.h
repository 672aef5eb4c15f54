/* The files that a key names, one by one or by patterns. */
#pragma once

#include "core/pool.h"
#include "data/operation.h"

/* Replaces each pattern among the argument's names by its files, in order of name. */
void expand_patterns(argument *files, pool *memory);
