/* Adds events to a trace, and works out each one's form on all ranks. */
#pragma once

#include "sketch/trace.h"

typedef struct {
    sketch_plan *plan;
    int32_t statement, era;
    list evened; /* of even_cut */
} tracer;

void tracer_free(tracer *of);

static const meaning HARMLESS = {NO_EVENT};

/* After a failure, these give HARMLESS, which is a number. */
meaning number_meaning(tracer *in, table_id integers);
meaning trace_earlier_value(tracer *in, const syntax *at, value *earlier);
meaning trace_statement(tracer *in, const syntax *at, meaning *operands);
meaning trace_split(tracer *in, const syntax *at, meaning x, axis_cuts cuts, int count);
meaning trace_join(tracer *in, const syntax *at, meaning x, axis_cuts cuts, int count);

/* Each rank gets the block at a position along the axis, which may count from its own. */
meaning trace_copy(tracer *in, const syntax *at, meaning x, int axis, table_id positions,
                   bool is_relative);
meaning trace_reduce(tracer *in, const syntax *at, meaning x, int axis, fold_kind fold);

/* As a global value, which a block can be only if it is the same on every rank. */
meaning trace_result(tracer *in, const syntax *at, meaning x, const char *what);
