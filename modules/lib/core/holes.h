/* The free stretches of blocks that are lent out in pieces, in a list. The memory itself is never
 * touched, so it may be a GPU's. */
#pragma once

#include "core/list.h"

/* They lie in the order of their addresses. */
typedef struct {
    char *first;
    int64_t bytes;
} hole;

/* Joins it to those that it touches. */
void add_hole(list *holes, void *first, int64_t bytes);

/* The front of the smallest hole that is large enough, or NULL. */
void *take_from_holes(list *holes, int64_t bytes);

/* Removes the hole with exactly this start and size. False if there is none. */
bool take_whole_hole(list *holes, const void *first, int64_t bytes);
