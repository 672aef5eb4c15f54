/* The one kernel that runs programs, on one rank's device. */
#pragma once

#include "core/buffer.h"
#include "core/shape.h"
#include "formula/instructions.h"

typedef struct {
    buffer instructions; /* instruction [length] */
    buffer constants;    /* word [constant][STRIP] */
    int64_t array_count;
} bytecode;

void bytecode_free(bytecode *of);

/* Element (i, j, k, l) of a sweep lies at first + i strides[0] + ... in device memory. With no
 * data, that sum is the element itself. */
typedef struct {
    void *data;
    element_type type;
    int64_t first, strides[MOST_AXES];
} array_window;

/* A pass over a box. The order of a fold follows from the sizes and strides, and not the threads.
 * A fold that finds a place has the positions as its first array. */
typedef struct {
    int64_t sizes[MOST_AXES];
    fold_kind fold;
    unsigned reduced;    /* a bit an axis; the target has no strides along those */
    array_window target; /* of a fold: float64 or int64 */
    int64_t plane;       /* from the places in a target to the values that were found there */
    bool accumulates;    /* the fold includes what the target holds */
} sweep;

/* Its strips run across its many results, however its arrays lie. */
static inline bool is_short_fold(int64_t kept, int64_t reduced)
{
    return reduced <= 128 && kept >= 512;
}

/* Memory that is kept from one sweep to the next. */
typedef struct {
    buffer arrays, partial[2];
    bytecode reload[2];
} evaluator;

void evaluator_free(evaluator *of);

void evaluate(evaluator *with, bytecode *code, const array_window *arrays, const sweep *over);

/* Folds results that have the form of the target, with a plane of their own. */
void fold_again(evaluator *with, array_window results, int64_t plane, const sweep *over);

/* One instruction on single numbers, for a checker that meets constants. */
word evaluate_constants(opcode op, const word operands[3]);
