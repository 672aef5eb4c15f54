#include "direct/substitution.h"

#include "direct/packs.h"

/* One way through the tree, with one of the factors. */
typedef struct {
    const block_view *views;
    const int32_t *children, *pivots, *places;
    const double *scales; /* may be NULL */
    int64_t side;
    void *vectors, *middle; /* the second is between the two solves, in the pivots' order */
    void *outer;            /* b on the way up, and x on the way down */
} sweep;

typedef struct {
    const int32_t *sequence, *run_starts;
    const block_tile *row_tiles, *column_tiles;
} stage_tiles;

/* Short columns are too many streams for a CPU to see ahead of, above all on the way down. Blocks
 * lie about in the order of their use, so this asks for as much as a group of columns takes,
 * further on. */
static inline void fetch_ahead(const double *group, int64_t count, int64_t stride, int direction)
{
    enum { LONG_COLUMN = 512, LEAST_AHEAD = 4096 };
    const int64_t bytes = count * stride * (int64_t)sizeof *group;
    if (stride <= LONG_COLUMN)
        prefetch_bytes(group, direction * greatest(bytes, LEAST_AHEAD), bytes);
}

/* The group of a block's columns that starts at k. Kernels ask again after each lane loop, since a
 * GPU would hold the answers in registers through it. */
static inline const double *group_at(const sweep *in, const block_view *one, int64_t k)
{
    return one->factors[in->side] + k * one->stride;
}

static inline int64_t group_width(const block_view *one, int64_t k)
{
    return least(one->pivots - k, COLUMNS_AT_ONCE);
}

/* Column j of a group. The rest of a short group repeats its last. */
static inline const double *column_of(const double *first, int64_t stride, int64_t count, int64_t j)
{
    return first + least(j, count - 1) * stride;
}

/* The columns that a lane reads at once. */
enum {
    FEW_LANE_COLUMNS = 4,
    LANE_COLUMNS = LOCKSTEP_LANES > 1 ? FEW_LANE_COLUMNS : COLUMNS_AT_ONCE
};

/* Those whose sums it holds at once. Eight packs would take all of AVX2's registers. */
enum {
    summed_columns_of_one = LANE_COLUMNS,
    summed_columns_of_pack = VECTOR_BYTES == 64 ? LANE_COLUMNS : FEW_LANE_COLUMNS
};

#define PACK single_pack
#define PACKED(name) name##_of_one
#include "direct/substitution_kernels.h"
#undef PACK
#undef PACKED

#define PACK wide_pack
#define PACKED(name) name##_of_pack
#include "direct/substitution_kernels.h"

static sweep sweep_of(triangular_solver *with, solve_request request, factor_side side, void *outer)
{
    block_factors *factors = &with->factors;
    const int kept = side_kept(factors, side);
    return (sweep){
        on_device(&with->plan.views, READ),
        on_device(&with->plan.children, READ),
        on_device(&factors->pivots[kept], READ),
        on_device(&factors->places[kept], READ),
        request.is_of_scaled ? NULL : on_device(&factors->scales[kept], READ),
        side,
        buffer_room(&with->vectors, with->plan.vector_length * request.width, sizeof(double)),
        buffer_room(&with->middle, factors->n * request.width, sizeof(double)),
        outer};
}

static void bring_factors(triangular_solver *with, const solve_stage *stage)
{
    if (!stage->words.count || failed()) return;
    const double *chunk = on_host(store_chunk(&with->factors.store, stage->chunk), READ);
    device_upload(on_device(&with->plan.staging, WRITE), chunk + stage->words.first,
                  stage->words.count * sizeof *chunk);
}

static void pass_links(triangular_solver *with, const solve_stage *stage, double *vectors,
                       int64_t width, bool is_up)
{
    if (!stage->links.count) return;
    FOR_ALL(link, (const remote_link *)with->plan.links.items + stage->links.first,
            stage->links.count) {
        double *first = vectors + link->rest.first * width;
        const int64_t bytes = link->rest.count * width * (int64_t)sizeof *first;
        if (link->is_own == is_up)
            relay_send(&with->messages, first, bytes, (range){link->rank, 1});
        else
            relay_receive(&with->messages, first, bytes, link->rank);
    }
    relay_begin(&with->messages);
    relay_end(&with->messages);
}

void substitute(triangular_solver *with, solve_request request, const double *b, buffer *x)
{
    solve_plan *plan = &with->plan;
    const int64_t width = request.width, count = with->factors.n * width;
    const bool is_shared = comm_size() > 1;
    if (is_shared) on_host(x, WRITE);
    double *solution = on_device(x, WRITE);
    const sweep up = sweep_of(with, request, request.is_transposed ? COLUMNS : ROWS, (void *)b),
                down = sweep_of(with, request, request.is_transposed ? ROWS : COLUMNS, solution);
    const stage_tiles tiles = {on_device(&plan->sequence, READ), on_device(&plan->run_starts, READ),
                               on_device(&plan->row_tiles, READ),
                               on_device(&plan->column_tiles, READ)};
    int64_t linked = 0;
    FOR_ITEMS(const remote_link, link, &plan->links) linked += link->rest.count;
    relay_reserve(&with->messages, plan->links.count, linked * width * (int64_t)sizeof(double));
    FOR_EACH(i, is_shared ? count : 0) solution[i] = 0;
    if (!all_ok()) return;

    const solve_stage *stages = plan->stages.items;
    for (int64_t i = 0; i < plan->stages.count; i++) {
        bring_factors(with, &stages[i]);
        (width == 1 ? forward_of_one : forward_of_pack)(up, &stages[i], &tiles);
        pass_links(with, &stages[i], up.vectors, width, true);
    }
    for (int64_t i = plan->stages.count - 1; i >= 0; i--) {
        pass_links(with, &stages[i], up.vectors, width, false);
        bring_factors(with, &stages[i]);
        (width == 1 ? backward_of_one : backward_of_pack)(down, &stages[i], &tiles);
    }
    /* Each element comes from one rank. */
    if (is_shared) comm_sum_reals(on_host(x, UPDATE), count);
}

void triangular_solver_free(triangular_solver *of)
{
    block_factors_free(&of->factors);
    solve_plan_free(&of->plan);
    FREE_BUFFERS(&of->vectors, &of->middle);
    relay_free(&of->messages);
    *of = (triangular_solver){0};
}
