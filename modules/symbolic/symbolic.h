/* The structure of the LU factors of a sparse matrix, without pivoting. */
#pragma once

#include "data/context.h"
#include "ordering/ordering.h"

typedef enum { MATCH_AUTO, MATCH_ALWAYS, MATCH_NEVER } matching_choice;
typedef enum { METHOD_AUTO, METHOD_GSOFA, METHOD_ETREE } symbolic_method;

typedef struct {
    ordering_method ordering;
    matching_choice matching;
    symbolic_method method;
    int64_t memory_limit; /* 0 for none */
    const int32_t *order; /* in place of the ordering's; may be NULL */
} symbolic_settings;

/* Of B = A[row_order][:, column_order], with a full diagonal. The same on every rank. */
typedef struct {
    bool is_counted; /* all that follows is there, even if the pattern then failed */
    symbolic_method method;
    bool matched;
    int64_t missing_diagonal, structural_rank, nnz_l, nnz_u, fill;
    double flops;
    buffer row_order, column_order, supernodes; /* int32_t */
} symbolic_report;

/* Collective. Stores the pattern of L + U too, unless that is NULL. */
void symbolic_analyse(sparse *matrix, const symbolic_settings *settings, context *run,
                      symbolic_report *report, sparse *pattern);

void symbolic_report_free(symbolic_report *report);

/* The least memory_limit for a matrix of n rows. */
int64_t symbolic_least_memory(int64_t n);
