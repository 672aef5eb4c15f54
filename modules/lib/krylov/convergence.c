#include "krylov/convergence.h"

#include "krylov/floating.h"
#include "krylov/residual.h"
#include "krylov/verification.h"

/* A solve has stagnated when this many true residuals in a row each fail to be this much smaller
 * than the best before them. */
enum { MOST_SETBACKS = 4 };
static const double LEAST_GAIN = 0.9;

static void copy_vector(double *to, const double *from, int64_t rows)
{
    FOR_EACH(i, rows) to[i] = from ? from[i] : 0;
}

/* The figure that must come down to the tolerance. */
static double governing(const solver *s, residual_size of)
{
    return s->watches_scaled && of.scaled.norm > of.plain.norm ? of.scaled.norm : of.plain.norm;
}

static void remember(solver *s, residual_size residual)
{
    best_so_far *best = &s->best;
    const double now = governing(s, residual), before = governing(s, best->residual);
    best->setbacks = now < LEAST_GAIN * before ? 0 : best->setbacks + 1;
    if (!(now < before)) return;
    if (!best->copy.size) best->copy = buffer_of(s->a->rows, sizeof(double));
    double *copy = on_device(&best->copy, WRITE);
    copy_vector(copy, s->x, s->a->rows);
    best->x = copy;
    best->residual = residual;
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
static bool settles(solver *s)
{
    krylov_report *report = &s->report;
    const double tolerance = s->settings->tolerance;
    if (report->is_floating) take_out_mean(s->a, s->x, 1);
    const residual_size found = report->residual = true_residual(s);
    const bool is_met = is_final(found.plain, tolerance);
    s->watches_scaled |= is_met && hides_rows(found, tolerance);
    report->watched_scaled = s->watches_scaled;
    const bool provable = is_provable(found.plain, tolerance) &&
                          (!s->watches_scaled || is_provable(found.scaled, tolerance));
    report->reason = provable ? CONVERGED : STAGNATED;
    return is_met && (!s->watches_scaled || is_final(found.scaled, tolerance));
}

static void solve_fixed_rows(solver *s)
{
    const sparse_view a = sparse_on_device(s->a->source);
    const double *scale = on_device(&s->a->scale, READ), *b = s->b;
    double *x = s->x;
    FOR_EACH(row, a.rows)
        if (scale[row] == 0) x[row] = b[row] / sparse_entry(a, row, row);
}

static void aim_at(solver *s, double target)
{
    s->target = target;
    scalars_on_host(s)->target = target * s->norm_unit;
}

static double first_target(const solver *s)
{
    return fmax(s->settings->tolerance, 0.1 * DBL_EPSILON * governing(s, s->report.residual));
}

bool set_out(solver *s, const double *guess, bool is_restored, bool has_direction)
{
    static const residual_size unknown = {{INFINITY}, {INFINITY}};
    krylov_report *report = &s->report;
    const bool b_is_zero = s->unit == 0, is_moved = is_restored || s->a->fixed_rows;
    if (b_is_zero) copy_vector(s->x, NULL, s->a->rows);
    if (s->a->fixed_rows) solve_fixed_rows(s);

    /* At x = 0 the residual is b, which is still in n. */
    report->residual = (residual_size){{!b_is_zero}, {!b_is_zero}, !b_is_zero};
    const bool settled = !b_is_zero && (guess || is_moved)
                             ? settles(s)
                             : report->residual.plain.norm <= s->settings->tolerance;
    LIST_APPEND(&report->history, double, report->residual.plain.norm);
    if (report->is_singular) report->reason = STAGNATED;
    if (!all_ok() || settled || report->is_singular) return false;
    if (!is_stored(s->a)) {
        report->reason = INDEFINITE;
        return false;
    }
    s->best = (best_so_far){guess, is_moved ? unknown : report->residual};
    restart(s, has_direction);
    aim_at(s, first_target(s));
    return true;
}

/* CG lowers the error at every step even while the residual rises, so if it was only cut short it
 * never falls back on its guess. */
static void settle_for_best(solver *s)
{
    krylov_report *report = &s->report;
    if (report->reason == MAX_ITERATIONS && is_conjugate_gradients(s->method) &&
        !s->best.copy.size && isfinite(governing(s, report->residual)))
        return;
    copy_vector(s->x, s->best.x, s->a->rows);
    report->residual = isfinite(s->best.residual.plain.norm) ? s->best.residual : true_residual(s);
}

bool goes_on_after(solver *s, int64_t halt)
{
    krylov_report *report = &s->report;
    const bool indefinite = halt == LOST_CURVATURE && confirm_indefinite(s);
    absorb_gain(s);
    const bool was_watching = s->watches_scaled, settled = settles(s);
    if (settled && report->reason == CONVERGED) return false;

    const bool has_new_goal = s->watches_scaled && !was_watching;
    const double residual = governing(s, report->residual);
    remember(s, report->residual);
    if (has_new_goal) s->best.setbacks = 0;
    report->reason = indefinite                                          ? INDEFINITE
                     : report->iterations >= s->settings->max_iterations ? MAX_ITERATIONS
                                                                         : STAGNATED;
    const bool is_over = report->reason != STAGNATED || settled ||
                         s->best.setbacks == MOST_SETBACKS || !isfinite(residual);
    if (!is_over && (halt != TARGET_REACHED || s->best.setbacks)) preconditioner_make_safe(s->m);
    if (!all_ok()) return false;
    if (is_over) {
        settle_for_best(s);
        return false;
    }
    restart(s, false);
    /* Rounding has parted the estimate from the truth. Aim lower, but not far below a floor. */
    aim_at(s, has_new_goal             ? first_target(s)
              : halt == TARGET_REACHED ? fmax(s->settings->tolerance / 2, 1e-3 * residual)
                                       : s->target);
    report->restarts++;
    return true;
}
