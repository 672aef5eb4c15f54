/* The kernel that takes a region of a rank's padded arrays through one or several steps. */
#pragma once

#include "formula/linking.h"
#include "patterns/stencil_boxes.h"

typedef struct {
    stencil_grid grid;
    padded_box box;
    int64_t writes_ends; /* of its rows, since they are the grid's own and are not exchanged */

    /* Step k reads set k % 2 of the fields, and writes the other. */
    word *arrays, *scratch;
    int64_t field_count;
    lane_room room;
    const linked_instruction *instructions; /* [2][length]: for each set */
    const word *constants;                  /* [the steps of a sweep][constant_words] */
    int64_t length, constant_words, first_set;
} stencil_machine;

/* With each step, a side moves inward by so many nodes. */
typedef struct {
    region nodes;
    int64_t low_slopes[GRID_AXES], high_slopes[GRID_AXES];
} trapezoid;

static inline region region_at(const trapezoid *of, int64_t step)
{
    region made = of->nodes;
#pragma unroll
    for (int axis = 0; axis < GRID_AXES; axis++) {
        made.low[axis] += step * of->low_slopes[axis];
        made.high[axis] -= step * of->high_slopes[axis];
    }
    return made;
}

/* One of a sweep's steps, on all lanes. */
void step_region(const stencil_machine *with, region nodes, int64_t step);

/* The first steps of a sweep. A core takes its own planes through them all while they are in its
 * cache, if that is possible. `between` is called whenever no kernel runs. */
void step_trapezoid(const stencil_machine *with, trapezoid nodes, int64_t steps,
                    void (*between)(void *), void *data);
