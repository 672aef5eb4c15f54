/* A panel's owner factors it and sends its columns of L to the front's other ranks. Each then finds
 * its own part of the pivots' rows of U, sends that back, and updates its panels. The owner of the
 * next panel does that one first, and factors and sends it early. */
#include "direct/large_front.h"

#include "direct/panel_launches.h"

#include <math.h>
#include <string.h>

_Static_assert(STRIP_ROWS % GEMM_ALIGNMENT == 0, "a strip of the product starts within a panel");

/* In place of a count of pivots, from an owner that has failed. */
enum { GIVEN_UP = -3 };

typedef struct {
    pivot_note notes[1 + PANEL_WIDTH];
    int64_t index, rows, stride;
    double *lower, *upper;
    factor_block block;
} panel_step;

typedef struct {
    worker *worker;
    front *front;
    panel_traffic *traffic;
} elimination;

static int64_t traffic_stride(int64_t order) { return round_up(order + STRIP_ROWS, LINE_WORDS); }

void reserve_traffic(worker *self, int64_t order, int64_t ranks, bool is_symmetric,
                     panel_traffic *made)
{
    const int64_t words = PANEL_WIDTH * traffic_stride(order + ranks * STRIP_ROWS),
                  own = is_symmetric
                            ? 0
                            : PANEL_WIDTH * traffic_stride(divide_up(order, ranks) + PANEL_WIDTH);
    *made = (panel_traffic){
        .words = words + (is_symmetric ? 0 : words + own), .notes_out = {TAG_RELAY}, {TAG_RELAY}};
    made->lower = arena_take(&self->memory, made->words);
    if (!made->lower) return;
    made->others_upper = made->lower + words;
    made->own_upper = made->lower + made->words - own;
    relay *const relays[] = {&made->outgoing, &made->incoming, &made->rows};
    for (int i = 0; i < COUNT_OF(relays); i++)
        relay_reserve(relays[i], ranks, words * (int64_t)sizeof(double));
    exchange_reserve(&made->notes_out, ranks, 1);
    exchange_reserve(&made->notes_in, 1, 1);
}

void release_traffic(worker *self, panel_traffic *of)
{
    arena_give(&self->memory, of->lower, of->words);
    relay_free(&of->outgoing);
    relay_free(&of->incoming);
    relay_free(&of->rows);
    exchange_free(&of->notes_out);
    exchange_free(&of->notes_in);
}

static void size_step(const front *of, int64_t index, panel_step *step)
{
    step->index = index;
    step->rows = of->order - of->eliminated;
    step->stride = traffic_stride(step->rows - 1);
}

static void fetch_notes(worker *self, panel_step *step, int64_t candidates)
{
    const pivot_note *notes = buffer_front_to_host(&self->notes, 1 + candidates);
    if (failed())
        step->notes->row = GIVEN_UP;
    else
        memcpy(step->notes, notes, (1 + candidates) * sizeof *notes);
}

/* Looks for pivots among the panel's first so many rows, and finds L in the others afterwards. */
static void try_pivots(const elimination *in, panel_step *step, int64_t rows)
{
    worker *self = in->worker;
    const front *f = in->front;
    const int64_t candidates = panel_candidates(f, step->index),
                  stride = view_of_panel(f, step->index).stride,
                  scratch_stride = round_up(rows + VECTOR_WORDS - 1, LINE_WORDS),
                  words = candidates * scratch_stride;
    const double *first = front_element(f, step->index, f->eliminated, 0);
    double *scratch = arena_take(&self->memory, words);
    pivot_note *notes = buffer_room(&self->notes, 1 + PANEL_WIDTH, sizeof *notes);
    factor_copy(first, stride,
                (dense_block){scratch, scratch_stride, rows, candidates,
                              least(rows, f->summed - f->eliminated), candidates, f->is_symmetric},
                notes, step->lower, step->upper, step->stride);
    if (notes)
        solve_strips((triangular_system){first + rows, step->upper, step->lower + rows, stride,
                                         step->stride, step->stride, step->rows - rows, candidates},
                     f->is_symmetric ? NULL : &notes->failure);
    arena_give(&self->memory, scratch, words);
    fetch_notes(self, step, candidates);
}

static const pivot_note *notes_on_device(worker *self, const panel_step *step)
{
    return table_on_device(&self->item_table, step->notes, (int64_t)sizeof step->notes, 1);
}

/* The diagonal block nearly always has good pivots, and then all tiles share the rest (Duff, Hogg
 * and Lopez, 2020). If not, one tile starts again with all the rows. */
static void factor_panel(const elimination *in, int64_t index, panel_step *step)
{
    worker *self = in->worker;
    const front *f = in->front;
    const int64_t candidates = panel_candidates(f, index);
    size_step(f, index, step);
    step->block =
        (factor_block){.stride = step->stride, f->is_symmetric ? 0 : candidates * step->stride};
    step->lower = store_take(self->of->store, &self->cursor,
                             candidates * step->stride + step->block.upper, &step->block.place);
    step->notes->row = GIVEN_UP;
    if (!step->lower) return;
    step->upper = step->lower + step->block.upper;
    try_pivots(in, step, candidates);
    if (f->is_symmetric || failed() || (step->notes->row == candidates && !step->notes->failure))
        return;
    try_pivots(in, step, step->rows);
    if (step->notes->row >= 0)
        move_failures(f->panels[index].first, view_of_panel(f, index).stride, candidates,
                      candidates - step->notes->row, notes_on_device(self, step));
}

static int64_t lower_bytes(const panel_step *of)
{
    return greatest(of->notes->row, 0) * of->stride * (int64_t)sizeof(double);
}

static void finish_sending(panel_traffic *of)
{
    exchange_end(&of->notes_out);
    exchange_clear(&of->notes_out);
    relay_end(&of->outgoing);
}

static void factor_and_send(const elimination *in, int64_t index, panel_step *step)
{
    if (in->traffic) finish_sending(in->traffic);
    factor_panel(in, index, step);
    if (!in->traffic) return;
    const range ranks = in->front->ranks;
    for (int rank = (int)ranks.first; rank < ranks.first + ranks.count; rank++)
        if (rank != comm_rank())
            exchange_add_memory(&in->traffic->notes_out, SEND, rank, step->notes,
                                sizeof step->notes);
    exchange_begin(&in->traffic->notes_out, NULL, NULL);
    relay_send(&in->traffic->outgoing, step->lower, lower_bytes(step), ranks);
    relay_begin(&in->traffic->outgoing);
}

static void receive_panel(const elimination *in, int64_t index, panel_step *step)
{
    panel_traffic *traffic = in->traffic;
    const int owner = panel_owner(in->front, index);
    size_step(in->front, index, step);
    exchange_add_memory(&traffic->notes_in, RECEIVE, owner, step->notes, sizeof step->notes);
    exchange_begin(&traffic->notes_in, NULL, NULL);
    exchange_end(&traffic->notes_in);
    exchange_clear(&traffic->notes_in);
    step->lower = traffic->lower;
    relay_receive(&traffic->incoming, step->lower, lower_bytes(step), owner);
    relay_begin(&traffic->incoming);
    relay_end(&traffic->incoming);
}

static int64_t columns_left(const front *of, int64_t index)
{
    return panel_columns(of, index) - of->panels[index].done;
}

/* Those of a rank's panels before this one. */
static int64_t columns_before(const front *of, int64_t end, int rank)
{
    int64_t count = 0;
    for (int64_t index = 0; index < end; index++)
        if (panel_owner(of, index) == rank) count += columns_left(of, index);
    return count;
}

static int64_t upper_stride(const front *of, int rank)
{
    return round_up(columns_before(of, of->panel_count, rank), STRIP_ROWS);
}

/* This rank's columns of the pivots' rows, transposed. */
typedef struct {
    double *first;
    int64_t stride;
} upper_part;

static upper_part solve_for_upper(const elimination *in, const panel_step *step)
{
    const front *f = in->front;
    const int64_t pivots = step->notes->row;
    const upper_part own = in->traffic
                               ? (upper_part){in->traffic->own_upper, upper_stride(f, comm_rank())}
                               : (upper_part){step->upper + pivots, step->stride};
    bool has_swaps = false;
    for (int64_t k = 0; k < pivots; k++) has_swaps |= step->notes[1 + k].row != k;
    const pivot_note *notes = has_swaps ? notes_on_device(in->worker, step) : NULL;
    int64_t count = 0;
    for (int64_t index = 0; index < f->panel_count; index++) {
        if (!f->panels[index].first || !columns_left(f, index)) continue;
        take_pivot_rows(front_element(f, index, f->eliminated - pivots, f->panels[index].done),
                        view_of_panel(f, index).stride, columns_left(f, index), pivots, notes,
                        own.first + count, own.stride);
        count += columns_left(f, index);
    }
    solve_strips((triangular_system){own.first, step->lower, own.first, own.stride, step->stride,
                                     own.stride, count, pivots},
                 NULL);
    return own;
}

static upper_part landing_of(const elimination *in, int rank)
{
    double *first = in->traffic->others_upper;
    for (int other = (int)in->front->ranks.first; other < rank; other++)
        first += PANEL_WIDTH * upper_stride(in->front, other);
    return (upper_part){rank == comm_rank() ? in->traffic->own_upper : first,
                        upper_stride(in->front, rank)};
}

static void begin_gathering_upper(const elimination *in, const panel_step *step)
{
    const range ranks = in->front->ranks;
    const int owner = panel_owner(in->front, step->index);
    for (int rank = (int)ranks.first; rank < ranks.first + ranks.count; rank++) {
        if (rank == owner || (comm_rank() != owner && comm_rank() != rank)) continue;
        const upper_part part = landing_of(in, rank);
        const int64_t bytes = step->notes->row * part.stride * (int64_t)sizeof(double);
        if (rank == comm_rank())
            relay_send(&in->traffic->rows, part.first, bytes, (range){owner, 1});
        else
            relay_receive(&in->traffic->rows, part.first, bytes, rank);
    }
    relay_begin(&in->traffic->rows);
}

static void end_gathering_upper(const elimination *in, const panel_step *step)
{
    const front *f = in->front;
    relay_end(&in->traffic->rows);
    if (panel_owner(f, step->index) != comm_rank()) return;
    double *to = step->upper + step->notes->row;
    for (int64_t index = 0; index < f->panel_count; to += columns_left(f, index++)) {
        const upper_part part = landing_of(in, panel_owner(f, index));
        if (columns_left(f, index))
            copy_block(part.first + columns_before(f, index, panel_owner(f, index)), part.stride,
                       columns_left(f, index), step->notes->row, to, step->stride);
    }
}

/* Of this rank's panels, either only that one or all the others. */
static void update_panels(const elimination *in, const panel_step *step, upper_part upper,
                          int64_t special, bool only_special)
{
    const front *f = in->front;
    list *targets = &in->worker->items;
    targets->count = 0;
    for (int64_t index = 0, own = 0; index < f->panel_count; index++) {
        const int64_t count = f->panels[index].first ? columns_left(f, index) : 0,
                      done = f->panels[index].done,
                      diagonal = index * PANEL_WIDTH + done - f->eliminated,
                      from = f->is_symmetric ? diagonal - diagonal % GEMM_ALIGNMENT : 0;
        own += count;
        gemm_target *added = count && (index == special) == only_special
                                 ? list_extend(targets, sizeof *added, 1)
                                 : NULL;
        if (added)
            *added = (gemm_target){front_element(f, index, f->eliminated + from, done),
                                   view_of_panel(f, index).stride,
                                   count,
                                   f->is_symmetric ? diagonal : own - count,
                                   from,
                                   f->is_symmetric ? diagonal : -PANEL_WIDTH};
    }
    const int64_t pivots = step->notes->row;
    gemm_subtract(&in->worker->gemm,
                  &(gemm_update){step->rows - pivots, pivots, upper.first, step->lower + pivots,
                                 upper.stride, step->stride, targets->items,
                                 targets->count / (int64_t)sizeof(gemm_target)});
}

/* All the front's ranks come to the same answer. */
static bool should_go_on(const elimination *in)
{
    factoring *of = in->worker->of;
    if (!in->traffic) return keep_pace(in->worker, false), is_going_on(in->worker);
    report_progress(of->run, "factored %.0f%%",
                    fmin(100 * (double)of->flops_done / of->own_flops, 99));
    if (in->front->ranks.count < comm_size() || should_pause(of->run) != SAVE_AND_STOP) return true;
    raise_state(of, STOPPED);
    return false;
}

/* Also factors the next panel, if that is this rank's. */
static void apply_panel(const elimination *in, const panel_step *step, panel_step *next)
{
    front *f = in->front;
    const int64_t pivots = step->notes->row, following = step->index + 1;
    const bool owns_next =
                   following * PANEL_WIDTH < f->summed && panel_owner(f, following) == comm_rank(),
               gathers = in->traffic && !f->is_symmetric && pivots;
    apply_notes(f, step->index, step->notes);
    record_block(in->worker, f, step->index, step->notes, step->block);
    if (!columns_left(f, step->index)) {
        arena_give(&in->worker->memory, f->panels[step->index].first, panel_words(f, step->index));
        f->panels[step->index].first = NULL;
    }
    const upper_part upper = f->is_symmetric || !pivots
                                 ? (upper_part){step->lower + pivots, step->stride}
                                 : solve_for_upper(in, step);
    if (gathers) begin_gathering_upper(in, step);
    const bool looks_ahead = in->traffic && owns_next;
    if (looks_ahead) {
        update_panels(in, step, upper, following, true);
        factor_and_send(in, following, next);
    }
    update_panels(in, step, upper, looks_ahead ? following : -1, false);
    if (gathers) end_gathering_upper(in, step);
    if (owns_next && !looks_ahead) factor_and_send(in, following, next);
}

void eliminate_front(worker *self, int32_t node, panel_traffic *traffic)
{
    front *f = &self->of->fronts[node];
    const elimination in = {self, f, traffic};
    panel_step own[2] = {0}, received = {0};
    int turn = 0;
    if (panel_owner(f, 0) == comm_rank()) factor_and_send(&in, 0, &own[turn]);
    for (int64_t index = 0; index * PANEL_WIDTH < f->summed; index++) {
        const bool is_own = panel_owner(f, index) == comm_rank();
        if (!is_own) receive_panel(&in, index, &received);
        const panel_step *step = is_own ? &own[turn] : &received;
        if (step->notes->row < 0)
            raise_state(self->of, step->notes->row == BREAKDOWN ? BROKEN_DOWN : ABANDONED);
        if (step->notes->row < 0 || !should_go_on(&in)) break;
        turn ^= is_own;
        apply_panel(&in, step, &own[turn]);
    }
    if (traffic) finish_sending(traffic);
    if (f->eliminated == f->order) close_front(f, &self->memory);
}
