/* One rank's chains, with their state on the device. */
#pragma once

#include "core/buffer.h"
#include "core/shape.h"
#include "monte_carlo/fluid.h"

enum { BLOCKS = 10, MOVES_A_SAMPLE = 1000, MOST_PARTICLES = 1 << 28 };

typedef enum { AUTO_SEARCH, ALL_PAIRS, CELLS, MICROCELLS } search;

typedef struct {
    double box, cutoff, temperature, ln_activity;
    double tail; /* the energy beyond the cut-off is this times N^2 */
    int64_t equilibrate, moves, chains, seed, search;
} fluid_model;

/* A checkpoint holds these words as they are. */
typedef struct {
    int64_t done, count;     /* moves; particles */
    int64_t tried, accepted; /* displacements, since the step was last tuned */
    int64_t lacks_room;      /* for its next move */
    double energy, step;     /* without the tail; the greatest displacement along an axis */
    double sums[BLOCKS][2];  /* of N and U, over each block of the kept moves */
    int64_t spare[5];        /* so that cores share no line of their caches */
} chain_state;

typedef struct {
    fluid_model model;
    range own;
    int64_t room; /* for so many particles a chain */
    search search;
    cell_geometry grid;
    buffer states, positions, slot_of, counts, cells, cube;
    buffer visits;  /* int64_t [chains][room + 1]: to each N, since they were last collected */
    list histogram; /* int64_t: those that have been */
    buffer history; /* int64_t: the first chain's N, on its rank */
    buffer crowded; /* int64_t: set by the moves' kernel once some chain lacks room */
} chain_set;

/* With no particles, and no cells yet. */
chain_set chain_set_of(fluid_model model);
void chain_set_free(chain_set *of);

/* From each chain's positions in turn, on the host; or the same for all. The states have the
 * counts. */
void place_particles(chain_set *of, const position *given, bool are_shared);
list own_positions(chain_set *of);

/* After some chain has lacked room: for more particles, or more of them in a cell. */
void grow_chains(chain_set *of);

void collect_visits(chain_set *of);

static inline int64_t cell_count(const cell_geometry *of) { return of->side * of->side * of->side; }

/* With a line of a cache between two chains' counts. */
static inline int64_t counts_stride(const cell_geometry *of) { return cell_count(of) + 16; }

/* Of all the chains, on the device. */
fluid fluids_of(chain_set *of);

TILE_FUNCTION fluid fluid_of_chain(fluid all, const cell_geometry *grid, int64_t room,
                                   int64_t chain)
{
    const int64_t cells = cell_count(grid);
    return (fluid){all.positions + chain * room, all.slot_of + chain * room,
                   all.counts + chain * counts_stride(grid),
                   all.cells + chain * cells * WORDS_A_SLOT * grid->slots};
}
