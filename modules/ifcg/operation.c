/* The operation `ifcg`. */
#include "core/kernel.h"
#include "data/value.h"
#include "ifcg/solve.h"
#include "ranks/log.h"
#include "sparse/operands.h"

#include <math.h>

enum {
    MATRIX,
    RHS,
    GUESS,
    VARIANT,
    FUSE,
    PRECONDITIONER,
    TOLERANCE = PRECONDITIONER + PRECONDITIONER_KEY_COUNT,
    ITERATION_LIMIT,
    ALLOW_UNCONVERGED,
};
enum { RESULT, HISTORY };

static const char MANUFACTURED[] = "manufactured";

/* The bytes a row are its vectors, and those an entry its own copy of the matrix and any factors.
 * A grid's entries lie in bands. Nothing is known of a file's, so they count as scattered, and as
 * mostly in other ranks' columns; a job that is short of memory may still try. */
static void estimate_workspace(step *self, const sparse *matrix)
{
    enum { VECTORS = 90, BANDED = 7, SCATTERED = 6, GHOST = 30 };
    const preconditioner_method *method =
        preconditioner_method_of(self->arguments[PRECONDITIONER].integer);
    const double rows = (double)matrix->rows / self->ranks,
                 entries = matrix->planned_entries / self->ranks;
    self->optional_bytes =
        matrix->grid.axes ? 0 : entries * (SCATTERED + GHOST * (1 - 1.0 / self->ranks));
    self->workspace_bytes = rows * (VECTORS + method->row_bytes) +
                            entries * (BANDED + method->entry_bytes) + self->optional_bytes;
}

static void plan(step *self)
{
    argument *given = self->arguments;
    const sparse described = square_operand(self, MATRIX), *matrix = &described;
    const int64_t n = matrix->rows;
    if (!failed() && !given[RHS].set && !matrix->is_model_problem)
        refuse(self, RHS, "the key 'rhs' is missing: name a vector, or write 'rhs: %s' for A·1",
               MANUFACTURED);
    plan_vectors(self, RHS, matrix, false);
    plan_vectors(self, GUESS, matrix, false);
    if (!given[RHS].set) given[RHS] = (argument){.set = true, .text = MANUFACTURED};
    if (!given[ITERATION_LIMIT].set)
        given[ITERATION_LIMIT] = (argument){.set = true, .integer = greatest(10 * n, 1000)};

    const shape of_rhs = given[RHS].value ? value_shape(given[RHS].value) : shape_of(1, &n);
    self->values[RESULT]->dense = (dense){FLOAT64, matrix->grid.axes ? matrix->grid : of_rhs};

    estimate_workspace(self, matrix);
}

/* A·1 */
static const double *row_sums(sparse *matrix, buffer *storage)
{
    *storage = buffer_of(matrix->by_rows.own.count, sizeof(double));
    const sparse_view a = sparse_on_device(matrix);
    double *sums = on_device(storage, WRITE);
    FOR_EACH(row, a.rows) {
        double sum = 0;
        for (int64_t at = a.starts[row]; at < a.starts[row + 1]; at++) sum += a.values[at];
        sums[row] = sum;
    }
    return sums;
}

static const char *const reasons[] = {"converged", "max_iterations", "stagnated", "indefinite"};

static phrase failure_text(const step *self, const ifcg_report *report)
{
    static const char *const advice[] = {
        [MAX_ITERATIONS] = "raise max_iterations, or try a stronger preconditioner",
        [STAGNATED] = "rounding allows no better, or the matrix is singular; raise the tolerance",
        [INDEFINITE] = "the matrix is not positive definite",
    };
    if (report->is_singular)
        return phrase_of(
            "no convergence: the system is singular. Its rows sum to 0, so b must too, but "
            "its sum is %.3g of that of its magnitudes; fix an unknown, or balance b",
            report->imbalance);
    const double tolerance = self->arguments[TOLERANCE].real;
    const residual_size left = report->residual;
    phrase text = phrase_of("no convergence (%s) after %s: the relative residual is %.3g",
                            reasons[report->reason], counted(report->iterations, "iteration").text,
                            left.plain.norm);
    if (report->watched_scaled)
        phrase_add(&text, " (but heavy rows hide the others: the scaled residual is %.3g)",
                   left.scaled.norm);
    const double rounding =
        fmax(left.plain.rounding, report->watched_scaled * left.scaled.rounding);
    if (report->reason == STAGNATED && rounding > tolerance)
        phrase_add(&text,
                   ", but the rounding error of computing it is up to %.2g, so a tolerance of "
                   "%g cannot be shown to be met; raise the tolerance above that",
                   rounding, tolerance);
    else
        phrase_add(&text, ", and the tolerance is %g; %s", tolerance,
                   report->watched_scaled &&
                           self->arguments[PRECONDITIONER].integer == NO_PRECONDITIONER
                       ? "use a preconditioner"
                       : advice[report->reason]);
    if (report->bad_diagonal_row >= 0)
        phrase_add(&text, ": the diagonal is zero or negative in row %ld, counting from 1",
                   report->bad_diagonal_row + 1);
    return text;
}

static void report_outcome(step *self, const ifcg_report *report)
{
    set_text(&self->facts, "reason", reasons[report->reason]);
    set_integer(&self->facts, "iterations", report->iterations);
    set_real(&self->facts, "relative_residual", report->residual.plain.norm);
    set_real(&self->facts, "scaled_residual", report->residual.scaled.norm);
    set_integer(&self->facts, "replacements", report->replacements);
    set_integer(&self->facts, "restarts", report->restarts);
    set_integer(&self->facts, "resumed_from", report->resumed_from);
    if (report->is_floating && !report->is_singular)
        log_line("    the system is floating, so b and x have had their means taken out");
    self->is_cut_short = report->reason != CONVERGED;
    if (!self->is_cut_short) return;
    if (self->arguments[ALLOW_UNCONVERGED].integer)
        warn("%s", failure_text(self, report).text);
    else
        fail(STEP_FAILED, "%s", failure_text(self, report).text);
}

typedef struct {
    ifcg_system system;
    sparse converted; /* from a dense matrix */
    int64_t revision; /* of its matrix */
    preconditioner_settings settings;
} kept_system;

static void free_kept(void *kept)
{
    ifcg_system_free(&((kept_system *)kept)->system);
    sparse_free(&((kept_system *)kept)->converted);
    release(kept);
}

/* That of the step's last run, if it still fits. */
static ifcg_system *system_for(step *self, preconditioner_settings settings)
{
    value *matrix = self->arguments[MATRIX].value;
    if (!self->kept) self->kept = allocate_zeroed(1, sizeof(kept_system));
    kept_system *kept = self->kept;
    if (!all_ok()) return NULL;
    if (kept->revision != matrix->revision ||
        !preconditioner_settings_equal(kept->settings, settings)) {
        ifcg_system_free(&kept->system);
        sparse_free(&kept->converted);
        kept->converted = (sparse){0};
    }
    kept->system.matrix =
        kept->converted.rows ? &kept->converted : sparse_operand(matrix, &kept->converted);
    kept->revision = matrix->revision;
    kept->settings = settings;
    return &kept->system;
}

static void run(step *self)
{
    const argument *given = self->arguments;
    const ifcg_settings settings = {
        .variant = (ifcg_variant)given[VARIANT].integer,
        .preconditioner = preconditioner_settings_of(&given[PRECONDITIONER]),
        .tolerance = given[TOLERANCE].real,
        .max_iterations = given[ITERATION_LIMIT].integer,
        .fuse = given[FUSE].integer,
    };
    ifcg_system *system = system_for(self, settings.preconditioner);
    if (!all_ok()) return;
    SCOPED(buffer) spare_b = {0};
    SCOPED(buffer) spare_guess = {0};
    const double *b =
        given[RHS].value ? finite_operand(self, RHS, &spare_b) : row_sums(system->matrix, &spare_b);
    const double *guess = finite_operand(self, GUESS, &spare_guess);
    dense *x = &self->values[RESULT]->dense;
    dense_lay_flat(x);

    SCOPED(ifcg_report) report = {0};
    if (!all_ok()) return;
    if (!ifcg_solve(system, b, guess, on_device(&x->data, WRITE), &settings, self->context,
                    &report)) {
        if (!failed_with(BAD_INPUT)) return;
        self->at_fault = &given[MATRIX];
        locate_failure("'%s'", given[MATRIX].text);
        return;
    }
    dense_from_whole(&self->values[HISTORY]->dense, FLOAT64, report.history.items,
                     report.history.count);
    if (!all_ok()) return;
    self->values[RESULT]->is_complete = self->values[HISTORY]->is_complete = true;
    report_outcome(self, &report);
}

const operation ifcg_operation = {
    .name = "ifcg",
    .help = "Solve a sparse symmetric positive definite system by conjugate gradients",
    .labels_its_results = true,
    .keys =
        {
            [MATRIX] = {"matrix", KEY_VALUE, "A, in A x = b", .kinds = DENSE | SPARSE},
            [RHS] = {"rhs", KEY_VALUE,
                     "b; manufactured is A·1, the default only for a poisson matrix",
                     .optional = true, .kinds = DENSE | SPARSE, .word = MANUFACTURED},
            [GUESS] = {"guess", KEY_VALUE, "the x to start from", "0", .kinds = DENSE | SPARSE,
                       .word = "0"},
            [VARIANT] =
                {"variant", KEY_CHOICE,
                 "one hidden reduction an iteration, two, or classic CG's two blocking ones",
                 "ifcg1", .choices = (const char *const[]){"ifcg1", "ifcg2", "cg", NULL}},
            [FUSE] = {"fuse", KEY_INTEGER,
                      "iterations between the host's checks; at most 200 take effect", "20",
                      .least = 1, .greatest = 100000, .may_change = true},
            PRECONDITIONER_KEYS(PRECONDITIONER),
            [TOLERANCE] = {"tolerance", KEY_REAL, "stop when |b - A x| / |b| is at most this",
                           "1e-8", .above_least = true, .greatest = 1},
            [ITERATION_LIMIT] = {"max_iterations", KEY_INTEGER,
                                 "give up after this many; by default 10 n, and at least 1000",
                                 .optional = true, .greatest = INFINITY, .may_change = true},
            [ALLOW_UNCONVERGED] = {"allow_unconverged", KEY_BOOLEAN,
                                   "go on with the best x if the solve does not converge", "false",
                                   .may_change = true},
        },
    .values = {[RESULT] = {"result", "x, shaped like the matrix's grid or else like b", DENSE},
               [HISTORY] = {"history", "estimated relative residual, from the start on", DENSE}},
    .facts = {{"reason", "converged, max_iterations, stagnated or indefinite", .type = FACT_TEXT},
              {"iterations", "iterations done"},
              {"relative_residual", "the true |b - A x| / |b| of the x returned",
               .type = FACT_REAL},
              {"scaled_residual", "the same, with each row divided by its diagonal entry",
               .type = FACT_REAL},
              {"replacements", "times that the recurrences were computed afresh"},
              {"restarts", "times that the solve started again from its x"},
              {"resumed_from", "the iteration that --resume took up, else 0"}},
    .phases = {"setup", "preconditioner", "iterate", "wait", "replace", "verify"},
    .plan = plan,
    .run = run,
    .free_kept = free_kept,
};
