/* C = alpha op(A) op(B) + beta C over all ranks. README.md gives the algorithms. */
#pragma once

#include "data/context.h"
#include "matmul/problem.h"

/* The most that any rank received. */
typedef struct {
    int64_t moved, redistributed;
} matmul_words;

/* Collective. Each rank of the plan's grid ends with one box of the result. */
matmul_words matmul(const matmul_problem *problem, const matmul_plan *plan, context *run);
