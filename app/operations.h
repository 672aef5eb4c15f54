/* The operations that a deck can use. */
#pragma once

#include "data/operation.h"

/* Ends with NULL. */
extern const operation *const operations[];

/* Ignores letter case. Fails with a suggestion, and gives NULL, if there is no such operation. */
const operation *find_operation(const char *name);
