/* Turns a pattern's checked formulas into a program for one item: a node, an edge or a vertex.
 *
 * A pattern spells an item in one of two ways. Its formulas may be over whole arrays with an
 * element for each item, of which the elementwise part is taken. Or they are over one item's
 * numbers and short vectors, which are taken apart. Either way the program reads constants and
 * taps. */
#pragma once

#include "formula/program.h"
#include "pattern/pattern.h"

enum { LONGEST_ITEM_VECTOR = 1024, MOST_TAP_AXES = 3 };

/* Where an item reads a tap's array. */
typedef enum {
    AT_ITEM,   /* at its own place, or some offsets from there; an edge's row */
    AT_COLUMN, /* an edge's */
    AT_EDGE,   /* the edge's own value, with no array */
    AS_SINGLE, /* one number for all items, which changes from step to step */
} tap_place;

typedef struct {
    node *array;
    tap_place place;
    int64_t offsets[MOST_TAP_AXES];
    int64_t component; /* within the array's row */
} tap;

node *tap_node(node_graph *to, tap meaning, element_type type, shape sizes);
tap tap_of(const node *x);

/* What a node depends on, as bits. */
enum { ON_STATE = 1, ON_TAPS = 2 };

typedef struct {
    pattern *pattern;
    shape items;        /* of the whole arrays; no axes if the formulas are for one item */
    const value *state; /* [state_count]: inputs that change from step to step */
    int state_count;

    list dependences, lowered; /* by a node's id */
    pool memory;
} lowering;

void lowering_free(lowering *of);
int dependence_of(lowering *in, const node *x);

/* Collective, if the pattern has data. A single value; `index` is flat, within an item's vector. */
node *lowered_node(lowering *in, node *x, int64_t index);

/* A program's sources are taps. */
static inline tap tap_at(const program *of, int64_t k)
{
    return tap_of(((const program_source *)of->sources.items)[k].node);
}
