#include "multigrid/cycle.h"

#include "multigrid/spectrum.h"

#include <math.h>

/* Fewer vectors than this are quicker one by one. */
enum { FEWEST_PACKED = 3 };

enum { B, X, RESIDUAL, LEVEL_VECTORS };

static int64_t ghost_elements(const cycle_matrix *of)
{
    return of->ghosts.ghost_count * of->node_width;
}

static cycle_vectors vectors_for(multigrid_hierarchy *h, const cycle_kernels *kernels)
{
    cycle_vectors made = {kernels};
    int64_t total = 0;
    for (int depth = 0; depth < h->count; depth++) {
        const multigrid_level *level = &h->levels[depth];
        const int64_t ghosts =
            greatest(greatest(ghost_elements(&level->a), ghost_elements(&level->r)),
                     depth ? ghost_elements(&level[-1].p) : 0);
        made.starts[depth] = total + cycle_margin(&level->a);
        made.lengths[depth] = staggered(cycle_margin(&level->a) + level->a.first_ghost + ghosts);
        total += LEVEL_VECTORS * made.lengths[depth];
    }
    made.storage = buffer_zeroed(total, kernels->element_bytes);
    return made;
}

v_cycle v_cycle_of(multigrid_hierarchy *hierarchy, int64_t most_vectors, bool is_float32,
                   bool trusts_estimates)
{
    v_cycle made = {hierarchy,
                    vectors_for(hierarchy, is_float32 ? &float_kernels : &double_kernels),
                    .trusts_estimates = trusts_estimates};
    if (most_vectors >= FEWEST_PACKED)
        made.packed =
            vectors_for(hierarchy, is_float32 ? &float_pack_kernels : &double_pack_kernels);
    return made;
}

void v_cycle_free(v_cycle *of) { FREE_BUFFERS(&of->single.storage, &of->packed.storage); }

static void *vector_of(cycle_vectors *v, int depth, int which)
{
    return (char *)on_device(&v->storage, UPDATE) +
           (v->starts[depth] + which * v->lengths[depth]) * v->kernels->element_bytes;
}

/* Two steps from 0 give (constant + linear A) b. */
typedef struct {
    double constant, linear;
} smoother;

/* Chebyshev's on the upper 7/8 of the spectrum. That need not be real in a nonsymmetric matrix,
 * which gets damped Jacobi. */
static smoother smoother_of(const v_cycle *cycle, const multigrid_level *level)
{
    if (!cycle->hierarchy->is_symmetric) {
        const double damping = 0.8 * stable_damping(level);
        return (smoother){2 * damping, -damping * damping};
    }
    const double top = cycle->trusts_estimates
                           ? fmin(SPECTRUM_SAFETY * level->spectrum, level->bound)
                           : level->bound;
    const double centre = top * 9 / 16, radius = top * 7 / 16,
                 at_zero = 2 * centre * centre - radius * radius;
    return (smoother){4 * centre / at_zero, -2 / at_zero};
}

/* From a level's b to its x. The stored matrix is A - I. */
static void descend(v_cycle *cycle, cycle_vectors *v, int depth)
{
    const cycle_kernels *by = v->kernels;
    multigrid_level *level = &cycle->hierarchy->levels[depth];
    void *b = vector_of(v, depth, B), *x = vector_of(v, depth, X),
         *r = vector_of(v, depth, RESIDUAL);
    if (level->inverse.size)
        return by->multiply_dense(on_device(&level->inverse, READ), level->a.rows, b, x);

    const smoother s = smoother_of(cycle, level);
    const cycle_blend residual = {-1, {1, -1}, {b, x}};
    cycle_multiply(by, &level->a, b, (cycle_blend){s.linear, {s.constant + s.linear, 0}, {b, b}},
                   x);
    if (depth + 1 < cycle->hierarchy->count) {
        cycle_multiply(by, &level->a, x, residual, r);
        cycle_multiply(by, &level->r, r, (cycle_blend){1}, vector_of(v, depth + 1, B));
        descend(cycle, v, depth + 1);
        cycle_multiply(by, &level->p, vector_of(v, depth + 1, X), (cycle_blend){1, {1, 0}, {x, x}},
                       x);
    }
    cycle_multiply(by, &level->a, x, residual, r);
    cycle_multiply(by, &level->a, r, (cycle_blend){s.linear, {s.constant + s.linear, 1}, {r, x}},
                   x);
    reductions_advance();
}

void v_cycle_apply(v_cycle *cycle, vector_block x, vector_block y)
{
    const int64_t rows = cycle->hierarchy->levels[0].a.rows;
    for (int64_t first = 0, count = 0; first < x.count; first += count) {
        cycle_vectors *v = x.count - first >= FEWEST_PACKED ? &cycle->packed : &cycle->single;
        count = least(x.count - first, v->kernels->width);
        v->kernels->load((vector_block){vector_at(x, first), count, x.stride}, rows,
                         vector_of(v, 0, B));
        descend(cycle, v, 0);
        v->kernels->store(vector_of(v, 0, X), rows,
                          (vector_block){vector_at(y, first), count, y.stride});
    }
}
