/* Moves a dense array between layouts, on host memory. It fills this rank's boxes of one layout
 * from those of another, which must hold each wanted element once. The wanted boxes may overlap and
 * need not cover the array, so this also exchanges the halos of boxes, of any width. */
#pragma once

#include "data/layout.h"
#include "ranks/exchange.h"

typedef struct {
    exchange messages;
    list copies; /* within this rank */
} redistribution;

/* Not collective. All ranks must have succeeded before any begins. */
redistribution redistribution_of(const layout *from, const layout *to, size_t size);
void redistribution_free(redistribution *plan);

/* These cannot fail, and wait only for the ranks that this one exchanges with. The source may be
 * NULL if none of it is wanted. */
void redistribution_begin(redistribution *plan, const void *source, void *target);
void redistribution_end(redistribution *plan);

/* Collective, for a single use: a plan, all_ok(), and a run. Returns the elements received from
 * other ranks. */
int64_t redistribute(const layout *from, const void *source, const layout *to, void *target,
                     size_t size);
