/* Compiles a fused group of elementwise nodes for the accumulator machine. */
#pragma once

#include "formula/evaluator.h"
#include "formula/graph.h"

/* An array that a program reads, as seen from the program's own space. */
typedef struct {
    node *node;
    view view;
} program_source;

typedef struct {
    bytecode code;
    list sources; /* of program_source, in the order of the code's arrays */
    int slots;    /* that it uses */
    double cost;  /* of an element, in plain instructions */
} program;

/* The program computes `root`. Any `positions` become its first source. It reads the nodes that
 * are marked, by their ids, as sources; but the root only if `reads_root`. If there are too
 * few slots, it returns a shared node that should be stored instead; else NULL. */
node *compile_program(program *made, node *root, bool reads_root, node *positions,
                      const bool *is_source);

/* For a machine with any number of slots and arrays, and single values whose sources are all that
 * is not elementwise. Root k is stored to the array that comes k after the sources. */
void compile_outputs(program *made, node *const *roots, int count);

/* The same for several views of one root, with sources as in compile_program(). An output is folded
 * with what its array holds. */
void compile_views(program *made, node *root, const view *views, int count, const bool *is_source,
                   opcode fold);
void program_free(program *of);

/* In plain instructions. */
double opcode_cost(opcode of);
