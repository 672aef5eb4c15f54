#include "solve/direct_solve.h"

#include "ranks/log.h"

double direct_solve_bytes(const step *self, int64_t rows, int64_t columns)
{
    /* A whole b and x, and the refinement's packs with the blocks' vectors. */
    enum { WHOLE_VECTORS = 2, PACK_VECTORS = 7, WIDEST_PACK = 16 };
    return sizeof(double) * (double)rows *
           (double)((self->ranks > 1) * columns * WHOLE_VECTORS +
                    PACK_VECTORS * (columns > 1 ? WIDEST_PACK : 1L));
}

/* A·1 */
static const double *row_sums(whole_matrix *a, buffer *storage)
{
    const int32_t *starts = on_device(&a->starts, READ);
    const double *values = on_device(&a->values, READ);
    const int64_t n = a->n;
    double *sums = buffer_room(storage, n, sizeof *sums);
    FOR_EACH(i, n) {
        double sum = 0;
        for (int32_t at = starts[i]; at < starts[i + 1]; at++) sum += values[at];
        sums[i] = sum;
    }
    return sums;
}

static void copy_reals(const double *from, int64_t count, double *to)
{
    FOR_EACH(i, count) to[i] = from[i];
}

/* Collective. */
static const double *made_whole(const double *own, range share, int64_t count, buffer *storage)
{
    if (comm_size() == 1) return own;
    double *whole = buffer_room(storage, count, sizeof *whole);
    if (whole) copy_reals(own, share.count, whole + share.first);
    comm_share_parts(on_host(storage, UPDATE), share, sizeof *whole);
    return on_device(storage, READ);
}

void solve_by_factors(step *self, factorization *factors, krylov_sides sides,
                      refinement_report *report)
{
    timers_enter(&self->context->timers, "solve");
    SCOPED(buffer) whole_b = {0};
    SCOPED(buffer) whole_x = {0};
    const int64_t count = factors->matrix.n * sides.columns;
    const range rows = own_share(factors->matrix.n),
                share = {rows.first * sides.columns, rows.count * sides.columns};
    const double *b = sides.b ? made_whole(sides.b, share, count, &whole_b)
                              : row_sums(&factors->matrix, &whole_b);
    double *x = comm_size() == 1 ? sides.x : buffer_room(&whole_x, count, sizeof *x);
    solve_and_refine(&factors->solver, &factors->matrix, &factors->room,
                     (right_sides){b, x, sides.columns, self->arguments[TOLERANCE_KEY].real,
                                   self->arguments[REFINE_KEY].integer},
                     self->context, report);
    if (x != sides.x && !failed()) copy_reals(x + share.first, share.count, sides.x);
}

/* A scaled residual far above the tolerance shows that a few heavy rows hide the others. */
void report_direct_outcome(step *self, const refinement_report *report)
{
    enum { SCALED_SLACK = 1000 };
    const double tolerance = self->arguments[TOLERANCE_KEY].real;
    const bool is_stable = report->backward_error <= WORST_BACKWARD_ERROR,
               has_converged = is_stable && report->relative_residual <= tolerance &&
                               report->scaled_residual <= SCALED_SLACK * tolerance;
    dense_from_whole(&self->values[HISTORY]->dense, FLOAT64, report->history.items,
                     report->history.count);
    if (!all_ok()) return;
    self->values[SOLUTION]->is_complete = self->values[HISTORY]->is_complete = true;
    set_text(&self->facts, "method", "direct");
    set_text(&self->facts, "preconditioner", "none");
    set_text(&self->facts, "reason", has_converged ? "converged" : "stagnated");
    set_integer(&self->facts, "iterations", report->refinements);
    set_real(&self->facts, "relative_residual", report->relative_residual);
    set_real(&self->facts, "scaled_residual", report->scaled_residual);
    set_real(&self->facts, "backward_error", report->backward_error);
    self->is_cut_short = !has_converged;
    if (has_converged) return;
    const phrase cause =
        is_stable
            ? phrase_of(
                  "the relative residual is %.3g and the scaled one %.3g, with a tolerance of %g, "
                  "although the backward error is only %.2g: rounding lets refinement gain no more",
                  report->relative_residual, report->scaled_residual, tolerance,
                  report->backward_error)
            : phrase_of("the backward error stays at %.3g; x overflows, the matrix is nearly "
                        "singular, or its pivots have grown in this order",
                        report->backward_error);
    /* Such an x is as good as rounding allows, so it fails only a tolerance that the deck has set.
     */
    if (self->arguments[ALLOW_UNCONVERGED_KEY].integer ||
        (is_stable && !self->given[TOLERANCE_KEY].set))
        warn("no convergence (stagnated): %s", cause.text);
    else
        fail(STEP_FAILED, "no convergence (stagnated): %s", cause.text);
}
