#pragma once

#include "core/list.h"

/* Sorts a list, and drops its repeats. */
void keep_distinct(list *items, size_t size, int (*compare)(const void *, const void *));
