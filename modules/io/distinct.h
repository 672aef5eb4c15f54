/* The different items of all ranks, sorted, and whole on every rank. */
#pragma once

#include "core/list.h"

/* Not collective. Sorts a list, and drops its repeats. */
void keep_distinct(list *items, size_t size, int (*compare)(const void *, const void *));

/* Collective. Every rank's bytes, in the order of the ranks. */
list gather_lists(const list *own, size_t size);
