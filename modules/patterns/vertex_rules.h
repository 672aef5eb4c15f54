/* A vertex program's formulas, and the programs that they become. */
#pragma once

#include "pattern/item_kernel.h"

enum { START_RULE, MESSAGE_RULE, UPDATE_RULE, VERTEX_RULES };
enum { VALUE_STATE, MESSAGE_STATE, DEGREE_STATE, VERTEX_STATES };

typedef struct {
    item_program code;
    list rooms;     /* of buffer: for each input, what it reads on this rank */
    bool is_global; /* it reads what all vertices' values or messages make together */
} vertex_rule;

typedef struct {
    dialect dialect;
    pattern pattern;
    lowering lowering;
    int64_t vertices, source;
    double damping;
    fold_kind combine;
    formula *formulas[VERTEX_RULES];
    int keys[VERTEX_RULES]; /* to blame */

    value states[VERTEX_STATES]; /* flat vectors, which the formulas read */
    node *start;
    vertex_rule message, update;
    bool reads_weights; /* in the rule of the message, which must then run for each edge */
    opcode weighing;    /* or else under min and max, how the weight joins that rule's result */
    bool absorbs; /* the update is the combiner itself, so only a better message can change a value
                   */
} vertex_rules;

bool is_vertex_name(int rule, const char *name);

/* It needs the members down to `keys`. False also while a shape is yet to come. */
bool compile_rules(vertex_rules *of, step *self, int64_t most_edges, bool has_data);
void vertex_rules_free(vertex_rules *of);

/* Collective. Points a rule's inputs at this rank's vertices, and computes again those that change.
 */
void refresh_rule(vertex_rules *of, vertex_rule *rule);

/* On the items of a list of this rank's vertices, or with NULL on all. Weights go by the item. */
void apply_rule(vertex_rule *rule, const int32_t *vertices, const double *weights, int64_t count,
                double *results);

static inline double *state_of(vertex_rules *of, int state, buffer_access access)
{
    return on_device(&of->states[state].dense.data, access);
}
