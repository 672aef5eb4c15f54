/* One rank's values, while a sketch runs. */
#pragma once

#include "fusion/workshop.h"
#include "sketch/trace.h"

/* A block is a whole array, as its rank sees it while it works alone. Events may share one. */
typedef struct {
    value *value; /* its own, or an earlier step's */
    value own;
    int holders;
} block;

typedef struct {
    sketch_plan *plan;
    context *context;
    grid_point at;
    block **blocks; /* [events]; from when each is begun until it is dropped */
    list transfers; /* of transfer *, in flight */
    int64_t movements_begun;
    int64_t received[2]; /* elements and messages */
    workshop shop;       /* for the statements */
    evaluator folds;     /* for the movements */
} sketch_run;

/* Its elements are yet to be written; or with a count of 0, this rank does not need it. */
block *new_block(const sketch_run *in, const event *of, int64_t count);

block *earlier_block(sketch_run *in, const event *of);

/* Both take NULL. */
block *share_block(block *of);
void release_block(block *of);

/* Taken over if nothing else will read it after an event, and else copied. */
buffer data_for_good(const sketch_run *in, int32_t index, int32_t reader);

static inline bool is_among(const sketch_run *in, table_id ranks, grid_point point)
{
    return look_up(&in->plan->grid, ranks, point);
}

/* The elements that this rank holds of an event's block. */
int64_t own_elements(const sketch_run *in, const event *of);

/* Collective. */
block *split_value(sketch_run *in, const event *of);
block *join_blocks(sketch_run *in, int32_t index);
