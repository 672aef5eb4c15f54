/* Eliminates an assembled front a panel at a time, on all its ranks. */
#pragma once

#include "direct/worker.h"
#include "ranks/relay.h"

/* What a front with several ranks needs, so that none of them can fail between messages. */
typedef struct {
    double *lower, *own_upper, *others_upper;
    int64_t words;
    relay outgoing, incoming, rows;
    exchange notes_out, notes_in;
} panel_traffic;

/* For fronts of up to this order and these ranks. */
void reserve_traffic(worker *self, int64_t order, int64_t ranks, bool is_symmetric,
                     panel_traffic *made);
void release_traffic(worker *self, panel_traffic *of);

/* The traffic may be NULL if it has one rank. A front of all ranks polls at each panel. */
void eliminate_front(worker *self, int32_t node, panel_traffic *traffic);
