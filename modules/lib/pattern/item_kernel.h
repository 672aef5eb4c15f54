/* Runs a lowered program on a list of items, such as edges or vertices: it gathers the rows that
 * each reads, and stores its results or adds them up. */
#pragma once

#include "formula/linking.h"
#include "pattern/lowering.h"

typedef enum {
    READ_ROWS,
    WRITE_ROWS,
    ADD_TO_ROWS,   /* of the lane's own copy */
    ADD_TO_TOTALS, /* [width][the program's lanes][STRIP], to be summed afterwards */
} column_use;

/* Item k has row index[k], or with no index row k. All is on the device. */
typedef struct {
    int64_t use, width, first_strip;
    word *rows;
    const int32_t *index;
    int64_t copy_stride;
    const int64_t *run_ends; /* from the first row on, if each has a long run of items; or NULL */
    int64_t first_row;
    double sign; /* of what is added */
} item_column;

typedef struct {
    program program;
    list columns; /* of item_column: the inputs, and then the outputs */
    list inputs;  /* of tap: what each input is to read */
    list singles; /* of node *: what the last constants stand for */
    lane_room room;
    buffer instructions, scratch, table;
} item_program;

/* The roots are each output's components in turn; equal outputs are computed once. The caller then
 * says where each column is. */
void build_item_program(item_program *made, const list *roots, const int64_t *widths, int outputs,
                        int64_t most_items);
void item_program_free(item_program *of);

static inline item_column *input_column(item_program *of, int64_t k)
{
    return (item_column *)of->columns.items + k;
}
static inline item_column *output_column(item_program *of, int64_t k)
{
    return input_column(of, of->inputs.count + k);
}
static inline tap input_meaning(const item_program *of, int64_t k)
{
    return ((const tap *)of->inputs.items)[k];
}

void set_single(item_program *of, int64_t k, word to);

/* A core takes one stretch of the items, so its sums depend on the number of cores. */
void run_items(item_program *of, int64_t count);
