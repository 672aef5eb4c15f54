/* What Linux allows this process, and what it has used. */
#pragma once

#include <stdint.h>

/* The machine's memory, or less where a scheduler or a container has set a limit. */
double memory_allowed(void);

/* A container may see every core of its host and be granted the time of only a few. Infinite if
 * there is no such quota. */
double cores_allowed(void);

/* The most memory that this process has had in use. */
int64_t peak_resident_bytes(void);
