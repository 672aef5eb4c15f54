/* The coder of `compress`: each node is predicted from nodes that are already reconstructed, so its
 * error is that of its own rounding alone. */
#pragma once

#include "codec/schedule.h"
#include "codec/training.h"

/* Memory that serves one block after another. */
typedef struct {
    buffer values, sizes, symbols, taps, root[2];
    training training;
} closed_loop;

/* With `snaps`, every node lands on a whole step. Haste fits the predictors once, to fewer samples,
 * which makes a small block twice as fast and about 4% larger. */
typedef struct {
    bool snaps, is_hasty;
} loop_manner;

/* Both return the reconstruction, in units of the step, which lasts until the next call. */
lattice closed_loop_encode(closed_loop *work, bit_writer *to, lattice field, grid nodes, scale by,
                           loop_manner manner);

/* `specials` marks the special nodes, unless its data is NULL. */
lattice closed_loop_decode(closed_loop *work, bit_reader *from, lattice specials, grid nodes,
                           scale by);

/* For a plan: about what its memory grows to. */
double closed_loop_bytes(grid nodes);

void closed_loop_free(closed_loop *of);
