/* The operation `solve`. */
#include "core/kernel.h"
#include "ranks/log.h"
#include "solve/kept_factors.h"
#include "sparse/operands.h"

enum { MATRIX, FACTORS_KEY, RHS, METHOD, TOLERANCE, REFINE, ALLOW_UNCONVERGED, SETTINGS };
enum { RESULT, HISTORY };

static const char MANUFACTURED[] = "manufactured";

static sparse plan_matrix(step *self)
{
    const argument *given = self->arguments;
    if (given[MATRIX].set == given[FACTORS_KEY].set) {
        refuse(self, given[MATRIX].set ? FACTORS_KEY : MATRIX, "give either 'matrix' or 'factors'");
        return (sparse){0};
    }
    if (given[MATRIX].set) return plan_factors(self, MATRIX, SETTINGS);
    const sparse matrix = matrix_of_factors(&given[FACTORS_KEY].value->record);
    if (!matrix.rows)
        refuse(self, FACTORS_KEY, "'%s' is damaged, or has a newer format than this kerndeck reads",
               given[FACTORS_KEY].text);
    if (given[SETTINGS + FACTOR_KIND].integer != KIND_AUTO ||
        given[SETTINGS + FACTOR_ORDERING].integer != ORDER_AUTO ||
        given[SETTINGS + FACTOR_ORDER].set || given[SETTINGS + FACTOR_MEMORY_LIMIT].set)
        refuse(self, FACTORS_KEY,
               "kind, ordering, order and memory_limit are keys of the step that made the factors");
    return matrix;
}

static void plan(step *self)
{
    /* A whole b and x, and the refinement's packs with the blocks' vectors. */
    enum { WHOLE_VECTORS = 2, PACK_VECTORS = 7, WIDEST_PACK = 16 };
    argument *given = self->arguments;
    const sparse matrix = plan_matrix(self);
    if (!failed() && !given[RHS].set && !matrix.is_model_problem)
        refuse(self, RHS, "the key 'rhs' is missing: name a vector, or write 'rhs: %s' for A·1",
               MANUFACTURED);
    const int64_t columns = plan_vectors(self, RHS, &matrix, true);
    if (failed()) return;
    if (!given[TOLERANCE].set) given[TOLERANCE] = (argument){.set = true, .real = 1e-8};
    if (!given[RHS].set) given[RHS] = (argument){.set = true, .text = MANUFACTURED};
    const shape of_rhs =
        given[RHS].value ? value_shape(given[RHS].value) : shape_of(1, &matrix.rows);
    self->values[RESULT]->dense =
        (dense){FLOAT64, matrix.grid.axes && columns == 1 ? matrix.grid : of_rhs};
    self->workspace_bytes += sizeof(double) * (double)matrix.rows *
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

/* Collective. From each rank's flat share. */
static const double *made_whole(const double *own, int64_t count, buffer *storage)
{
    if (comm_size() == 1) return own;
    const range share = own_share(count);
    double *whole = buffer_room(storage, count, sizeof *whole);
    if (whole) copy_reals(own, share.count, whole + share.first);
    comm_share_parts(on_host(storage, UPDATE), share, sizeof *whole);
    return on_device(storage, READ);
}

/* A scaled residual far above the tolerance shows that a few heavy rows hide the others. */
static void report_outcome(step *self, const refinement_report *report)
{
    enum { SCALED_SLACK = 1000 };
    const double tolerance = self->arguments[TOLERANCE].real;
    const bool is_stable = report->backward_error <= WORST_BACKWARD_ERROR,
               has_converged = is_stable && report->relative_residual <= tolerance &&
                               report->scaled_residual <= SCALED_SLACK * tolerance;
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
    if (self->arguments[ALLOW_UNCONVERGED].integer || (is_stable && !self->given[TOLERANCE].set))
        warn("no convergence (stagnated): %s", cause.text);
    else
        fail(STEP_FAILED, "no convergence (stagnated): %s", cause.text);
}

static factorization *find_factors(step *self)
{
    const argument *given = &self->arguments[FACTORS_KEY];
    if (!given->set) {
        shared_factors *made = factors_for(self, MATRIX, SETTINGS);
        return made ? &made->factorization : NULL;
    }
    factorization *found = factors_of(&given->value->record);
    if (found) return found;
    self->at_fault = given;
    locate_failure("'%s'", given->text);
    return NULL;
}

static void run(step *self)
{
    SCOPED(buffer) own_b = {0};
    SCOPED(buffer) whole_b = {0};
    SCOPED(buffer) whole_x = {0};
    SCOPED(refinement_report) report = {0};
    const double *own = finite_operand(self, RHS, &own_b);
    factorization *factors = all_ok() ? find_factors(self) : NULL;
    if (!factors) return;

    timers_enter(&self->context->timers, "solve");
    dense *result = &self->values[RESULT]->dense;
    const int64_t count = shape_count(result->shape);
    const double *b = self->arguments[RHS].value ? made_whole(own, count, &whole_b)
                                                 : row_sums(&factors->matrix, &whole_b);
    dense_lay_flat(result);
    double *own_x = on_device(&result->data, WRITE),
           *x = comm_size() == 1 ? own_x : buffer_room(&whole_x, count, sizeof *x);
    solve_and_refine(&factors->solver, &factors->matrix, &factors->room,
                     (right_sides){b, x, count / factors->matrix.n, self->arguments[TOLERANCE].real,
                                   self->arguments[REFINE].integer},
                     self->context, &report);
    if (x != own_x && !failed()) copy_reals(x + own_share(count).first, result->data.count, own_x);
    if (!all_ok()) return;
    dense_from_whole(&self->values[HISTORY]->dense, FLOAT64, report.history.items,
                     report.history.count);
    self->values[RESULT]->is_complete = self->values[HISTORY]->is_complete = all_ok();
    if (!failed()) report_outcome(self, &report);
}

const operation solve_operation = {
    .name = "solve",
    .help = "Solve A x = b for any regular sparse matrix, with one right-hand side or several",
    .keys =
        {
            [MATRIX] = {"matrix", KEY_VALUE, "A, to be factored here", .optional = true,
                        .kinds = DENSE | SPARSE},
            [FACTORS_KEY] = {"factors", KEY_VALUE, "or what factor has made of it",
                             .optional = true, .kinds = RECORD, .record_type = FACTORS},
            [RHS] = {"rhs", KEY_VALUE,
                     "b, or several along the last axis; manufactured is A·1, the default only for "
                     "a poisson matrix",
                     .optional = true, .kinds = DENSE | SPARSE, .word = MANUFACTURED},
            [METHOD] = {"method", KEY_CHOICE, "direct factors the matrix, and refines x", "auto",
                        .choices = (const char *const[]){"auto", "direct", NULL}},
            [TOLERANCE] =
                {"tolerance", KEY_REAL,
                 "what |b - A x| / |b| may be; 1e-8, and only a warning, unless it is set",
                 .optional = true, .above_least = true, .greatest = 1},
            [REFINE] = {"refine", KEY_BOOLEAN,
                        "a direct x to a backward error near 1e-16; false is twice as fast, and "
                        "refines only an x that would fail",
                        "true"},
            [ALLOW_UNCONVERGED] = {"allow_unconverged", KEY_BOOLEAN,
                                   "go on with the best x if the solve does not converge", "false",
                                   .may_change = true},
            FACTOR_KEYS(SETTINGS),
        },
    .values = {[RESULT] = {"result", "x, shaped like the matrix's grid or else like b", DENSE},
               [HISTORY] = {"history", "the relative residual of x = 0, and of each x after it",
                            DENSE}},
    .facts = {{"method", "the one that ran", .type = FACT_TEXT},
              {"preconditioner", "none, for a direct solve", .type = FACT_TEXT},
              {"reason", "converged or stagnated", .type = FACT_TEXT},
              {"iterations", "steps of refinement"},
              {"relative_residual", "the true |b - A x| / |b| of the x returned",
               .type = FACT_REAL},
              {"scaled_residual", "the same, with each row divided by its diagonal entry",
               .type = FACT_REAL},
              {"backward_error", "the greatest |b - A x| over |A| |x| + |b| of any row",
               .type = FACT_REAL}},
    .phases = {"solve"},
    .plan = plan,
    .run = run,
    .free_kept = free_kept_factors,
};
