/* Times in the CF conventions' units, such as "days since 2000-01-01 12:00:00". */
#pragma once

#include "data/attributes.h"

/* Finds the scale and the offset from the units of some coordinates to those of others. False
 * unless both are times of the Gregorian calendar in UTC. */
bool convert_times(const attributes *from, const attributes *to, double *scale, double *offset);
