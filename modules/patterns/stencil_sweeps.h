/* A stencil's fields on one rank, and the sweeps that take them several steps on. */
#pragma once

#include "patterns/stencil_halos.h"
#include "patterns/stencil_kernel.h"
#include "patterns/stencil_update.h"

typedef struct {
    stencil_update *update;
    const grid_cut *cut;
    stencil_machine machine;
    buffer arrays, scratch, instructions, constants;
    box_halos halos;
    double busy_seconds; /* without the waits for other ranks */
} stencil_state;

/* Collective. From each field's present values, in any layout and of any shape that broadcasts. */
void load_stencil_state(stencil_state *made, stencil_update *update, const grid_cut *cut,
                        dense *const *fields);
void stencil_state_free(stencil_state *of);

/* Gives a described array a field's present values. */
void store_field(stencil_state *from, int field, dense *to);

/* Up to the cut's depth. It waits only for the neighbours, and cannot fail but by a kernel's fault.
 */
void take_steps(stencil_state *of, int64_t first, int64_t steps);

/* For a plan. */
double state_bytes(const stencil_update *update, const grid_cut *cut);
