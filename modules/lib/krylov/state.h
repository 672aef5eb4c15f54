/* All right-hand sides of a solve, and what a stopped one needs in order to go on. */
#pragma once

#include "krylov/solver.h"

typedef struct {
    krylov_system *system;
    const krylov_settings *settings;
    context *run;
    krylov_sides sides;  /* in the solver's order */
    int64_t *iterations; /* [columns]: so far, of those that are in no batch now */
    bool *watches;       /* [columns]: whether they watch the scaled residual */
    buffer directions;   /* double [rows][columns], if a state was restored */
    list history;        /* double: the worst of those columns' */
} whole_solve;

/* Each iteration's worse estimate. */
void merge_history(list *worst, const list *other);

/* Collective. The batch holds the columns from `first` on. */
void save_solve(whole_solve *all, solver_batch *batch, int64_t first);
bool restore_solve(whole_solve *all);

/* The attempt that saved the context's state; 0 if there is none. */
int64_t restored_attempt(const context *run);
