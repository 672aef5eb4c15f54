/* A fusion plan: the operators that make a graph's wanted nodes, in their order. */
#pragma once

#include "fusion/cuboids.h"
#include "fusion/workshop.h"

typedef struct {
    node *node;
    fused_operator fused; /* with no root, the node is an operator by itself */
    list inputs;          /* of node *: those that are stored */
    bool is_part;         /* of another operator, whose operand or result it only prepares */
    bool is_result;       /* its data becomes a wanted node's */
} task;

typedef struct {
    list tasks;
    int *users; /* [nodes]: tasks, and the wanted nodes' places */
    int64_t node_count;
    int operators;
    double temporary_bytes; /* of a rank, roughly */
} schedule;

/* Not collective, and touches no data. */
bool schedule_of(schedule *made, const node_graph *of, node *const *wanted, int count,
                 fusion_settings settings);
void schedule_free(schedule *of);

/* Appends a line for each operator. */
void describe_schedule(const schedule *of, list *text);

/* Collective. Leaves the wanted nodes in the workshop's holdings, each with a use for every time it
 * is wanted. Returns the most bytes that this rank held beside those. */
int64_t run_schedule(schedule *of, workshop *in);
void clear_holdings(const schedule *of, workshop *in);
