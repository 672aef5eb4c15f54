/* A fold over all pairs of two long axes, such as the forces among bodies. Those along one axis are
 * the lanes, and each along the other is in turn a set of constants. A pair's few components are
 * computed together, so that they share their common parts. */
#pragma once

#include "formula/program.h"

typedef struct {
    int64_t components; /* 0 if it does not apply */
    int lane_axis, step_axis;
    shape short_part; /* the space, with 1 for those two */
} pair_fold;

/* Where it applies to a reduction, it also leaves the program. */
pair_fold pair_fold_of(node *reduction, const bool *is_stored, program *made);

/* Memory that is kept from one use to the next. */
typedef struct {
    buffer instructions, sources, scratch, partial;
} pair_workspace;

void pair_workspace_free(pair_workspace *of);

void fold_pairs(pair_workspace *room, evaluator *with, const pair_fold *plan, program *code,
                const array_window *sources, box block, const sweep *over);
