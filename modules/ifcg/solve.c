/* Runs fuse windows, and decides what to do whenever the recurrence halts. */
#include "ifcg/solve.h"

#include "ifcg/floating.h"
#include "ifcg/iterations.h"
#include "ifcg/residual.h"
#include "ifcg/setup.h"
#include "ifcg/state.h"
#include "ifcg/verification.h"

/* A solve has stagnated when this many true residuals in a row each fail to be this much smaller
 * than the best before them. */
enum { MOST_SETBACKS = 4 };
static const double LEAST_GAIN = 0.9;

/* The best x whose true residual is known. */
typedef struct {
    const double *x; /* NULL for 0 */
    residual_size residual;
    buffer copy; /* empty while the best is the guess */
    int setbacks;
} best_so_far;

static void best_so_far_free(best_so_far *best) { buffer_free(&best->copy); }

static void copy_vector(double *to, const double *from, int64_t rows)
{
    FOR_EACH(i, rows) to[i] = from ? from[i] : 0;
}

/* The figure that must come down to the tolerance. */
static double governing(const solver *s, residual_size of)
{
    return s->watches_scaled && of.scaled.norm > of.plain.norm ? of.scaled.norm : of.plain.norm;
}

static void remember(best_so_far *best, solver *s, residual_size residual)
{
    const double now = governing(s, residual), before = governing(s, best->residual);
    best->setbacks = now < LEAST_GAIN * before ? 0 : best->setbacks + 1;
    if (!(now < before)) return;
    if (!best->copy.size) best->copy = buffer_of(s->a->rows, sizeof(double));
    double *copy = on_device(&best->copy, WRITE);
    copy_vector(copy, s->x, s->a->rows);
    best->x = copy;
    best->residual = residual;
}

/* Copies the window's estimates. A halted iteration's is replaced if the solve goes on. */
static bool extend_history(solver *s, list *history)
{
    const recurrence *c = scalars_on_host(s);
    const int64_t count = c->iteration - c->window_start + (c->halt != RUNNING);
    /* Ranks need to agree only when they allocate; a blocking sum would cost a whole latency. */
    const bool allocates = c->window_start + count > history->capacity;
    const double *norms = on_host(&s->window_history, READ);
    history->count = c->window_start;
    double *added = list_extend(history, count, sizeof *added);
    for (int64_t i = 0; added && i < count; i++) added[i] = norms[i] / s->norm_unit;
    return (comm_size() > 1 && !allocates) || all_ok();
}

/* Runs until the recurrence halts for a reason other than drift, and returns that reason. */
static int64_t iterate(solver *s, ifcg_report *report)
{
    for (;;) {
        run_window(s);
        if (!extend_history(s, &report->history)) return RUNNING;
        recurrence *c = scalars_on_host(s);
        const int64_t halt = c->halt;
        report->iterations = c->iteration;
        c->halt = RUNNING;
        if (halt != RUNNING && halt != DRIFTED) return halt;

        report_progress(s->run, "iteration %ld, relative residual %.2e", report->iterations,
                        ((double *)report->history.items)[report->history.count - 1]);
        const pause_request request = should_pause(s->run);
        if (request != GO_ON) save_solver(s, report);
        if (request == SAVE_AND_STOP) fail(JOB_STOPPED, "at iteration %ld", report->iterations);
        if (request != GO_ON && !all_ok()) return RUNNING;
        if (halt == DRIFTED) {
            timers_enter(&s->run->timers, "replace");
            replace_residual(s);
            report->replacements++;
        }
    }
}

/* A residual below its own rounding error proves nothing unless it is 0, and no iteration could
 * improve on it. */
static bool is_final(relative_norm of, double tolerance)
{
    return of.norm <= tolerance || of.norm <= of.rounding / 2;
}

static bool is_provable(relative_norm of, double tolerance)
{
    return of.rounding <= tolerance || of.norm == 0;
}

/* Preconditioned stiffness matrices end with the scaled residual under 500 times the tolerance.
 * A loose tolerance would excuse any, so there a wide gap to the plain one counts too. */
static bool hides_rows(residual_size of, double tolerance)
{
    static const double MOST_EXCESS = 1000, LOOSE = 1e-3, WIDEST_GAP = 1e4;
    return of.scaled.norm > MOST_EXCESS * tolerance ||
           (of.scaled.norm > fmax(tolerance, LOOSE) && of.scaled.norm > WIDEST_GAP * of.plain.norm);
}

/* Computes the true residual, and returns whether the solve is over. */
static bool settles(solver *s, ifcg_report *report)
{
    const double tolerance = s->settings->tolerance;
    if (s->is_floating) centre_solution(s);
    const residual_size found = report->residual = true_residual(s);
    const bool is_met = is_final(found.plain, tolerance);
    s->watches_scaled |= is_met && hides_rows(found, tolerance);
    report->watched_scaled = s->watches_scaled;
    const bool provable = is_provable(found.plain, tolerance) &&
                          (!s->watches_scaled || is_provable(found.scaled, tolerance));
    report->reason = provable ? CONVERGED : STAGNATED;
    return is_met && (!s->watches_scaled || is_final(found.scaled, tolerance));
}

/* The report has the residual of x, from which the solver is ready to iterate. */
static void converge(solver *s, const double *guess, ifcg_report *report)
{
    static const residual_size unknown = {{INFINITY}, {INFINITY}};
    const double tolerance = s->settings->tolerance;
    SCOPED(best_so_far) best = {guess, report->resumed_from ? unknown : report->residual};
    double residual = governing(s, report->residual);
    double target = fmax(tolerance, 0.1 * DBL_EPSILON * residual);
    for (;; report->restarts++) {
        scalars_on_host(s)->target = target * s->norm_unit;
        const int64_t halt = iterate(s, report);
        if (!all_ok()) return;
        timers_enter(&s->run->timers, "verify");
        const bool indefinite = halt == LOST_CURVATURE && confirm_indefinite(s);
        absorb_gain(s);
        const bool was_watching = s->watches_scaled, settled = settles(s, report);
        if (settled && report->reason == CONVERGED) return;

        const bool has_new_goal = s->watches_scaled && !was_watching;
        residual = governing(s, report->residual);
        remember(&best, s, report->residual);
        if (has_new_goal) best.setbacks = 0;
        if (!all_ok()) return;
        report->reason = indefinite                                          ? INDEFINITE
                         : report->iterations >= s->settings->max_iterations ? MAX_ITERATIONS
                                                                             : STAGNATED;
        if (report->reason != STAGNATED || settled || best.setbacks == MOST_SETBACKS ||
            !isfinite(residual))
            break;
        /* Rounding has parted the estimate from the truth. Aim lower, but not far below a floor. */
        if (halt == TARGET_REACHED) target = fmax(tolerance / 2, 1e-3 * residual);
        if (has_new_goal) target = fmax(tolerance, 0.1 * DBL_EPSILON * residual);
        restart(s, false);
    }

    /* CG lowers the error at every step even while the residual rises, so a solve that was only cut
     * short never falls back on its guess. */
    if (report->reason == MAX_ITERATIONS && !best.copy.size && isfinite(residual)) return;
    copy_vector(s->x, best.x, s->a->rows);
    report->residual = isfinite(best.residual.plain.norm) ? best.residual : true_residual(s);
}

bool ifcg_solve(ifcg_system *system, const double *b, const double *guess, double *x,
                const ifcg_settings *settings, context *run, ifcg_report *report)
{
    *report = (ifcg_report){CONVERGED, .bad_diagonal_row = -1};
    SCOPED(solver) s = {settings, run, b, x};
    timers_enter(&run->timers, "setup");
    if (!solver_prepare(&s, system)) return false;
    report->is_floating = s.is_floating;
    report->is_singular = s.is_singular;
    report->imbalance = s.imbalance;

    timers_enter(&run->timers, "verify");
    const bool b_is_zero = s.unit == 0;
    copy_vector(x, b_is_zero ? NULL : guess, s.a->rows);
    const bool has_direction = run->restored_state && restore_solver(&s, report);
    if (!all_ok()) return false;
    /* At x = 0 the residual is b, which solver_prepare() has left in n. */
    report->residual = (residual_size){{!b_is_zero}, {!b_is_zero}};
    const bool settled = !b_is_zero && (guess || run->restored_state)
                             ? settles(&s, report)
                             : report->residual.plain.norm <= settings->tolerance;
    LIST_APPEND(&report->history, double, report->residual.plain.norm);
    if (s.is_singular) report->reason = STAGNATED;
    if (!all_ok() || settled || s.is_singular) return !failed();

    if (s.a->has_positive_diagonal) {
        restart(&s, has_direction);
        converge(&s, guess, report);
    } else {
        report->reason = INDEFINITE;
        report->bad_diagonal_row = s.a->bad_diagonal_row;
    }
    return all_ok();
}
