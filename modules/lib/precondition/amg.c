/* One V-cycle of algebraic multigrid. */
#include "multigrid/cycle.h"
#include "precondition/method.h"

typedef struct {
    multigrid_hierarchy hierarchy;
    v_cycle cycle;
    int64_t most_vectors;
} amg;

static void *build(scaled_matrix *a, const preconditioner_settings *settings)
{
    amg *made = allocate_zeroed(1, sizeof *made);
    if (!all_ok() || !multigrid_hierarchy_build(&made->hierarchy, a, settings->near_null))
        return made;
    made->most_vectors = a->given.most_vectors;
    made->cycle = v_cycle_of(&made->hierarchy, made->most_vectors, !settings->must_be_linear, true);
    return made;
}

static void apply(void *built, scaled_matrix *a, vector_block x, vector_block y,
                  const int64_t *halt)
{
    (void)a, (void)halt;
    v_cycle_apply(&((amg *)built)->cycle, x, y);
}

static bool make_safe(void *built)
{
    amg *m = built;
    if (!m->cycle.trusts_estimates) return false;
    v_cycle_free(&m->cycle);
    m->cycle = v_cycle_of(&m->hierarchy, m->most_vectors, false, false);
    return true;
}

static void describe(const void *built, attributes *facts)
{
    const multigrid_hierarchy *h = &((const amg *)built)->hierarchy;
    set_integer(facts, "levels", h->count);
    set_real(facts, "operator_complexity", h->operator_complexity);
}

static void free_built(void *built)
{
    amg *m = built;
    v_cycle_free(&m->cycle);
    multigrid_hierarchy_free(&m->hierarchy);
    release(m);
}

const preconditioner_method amg_method = {
    .wants_unit_diagonal = true,
    .depends_on_ranks = true,
    .is_costly = true,
    .row_bytes = 190,
    .entry_bytes = 16,
    .build = build,
    .apply = apply,
    .make_safe = make_safe,
    .describe = describe,
    .free = free_built,
};
