#include "krylov/outcome.h"

#include "krylov/floating.h"
#include "ranks/log.h"

#include <math.h>

const char *const krylov_reason_names[] = {"converged", "max_iterations", "stagnated",
                                           "indefinite"};

bool is_at_floor(const krylov_report *report, double tolerance)
{
    static const double NEAR = 100, NEARLY_SOLVED = 1e-4;
    const relative_norm left = report->residual.plain;
    return report->reason == STAGNATED && left.rounding > tolerance &&
           left.norm < fmin(NEAR * left.rounding, NEARLY_SOLVED);
}

static phrase failure_text(const step *self, const krylov_system *system,
                           const krylov_report *report)
{
    static const char *const advice[] = {
        [MAX_ITERATIONS] = "raise max_iterations, or try a stronger preconditioner",
        [STAGNATED] = "rounding allows no better, or the matrix is singular; raise the tolerance",
        [INDEFINITE] = "the matrix is not positive definite",
    };
    static const char *const stalled[] = {
        [GMRES] = "its cycles have stalled: raise restart, or try another preconditioner or method",
        [BICGSTAB] = "it keeps breaking down: try another preconditioner or method"};
    const bool has_stalled = report->reason == STAGNATED &&
                             !is_conjugate_gradients(report->method) && !is_at_floor(report, 0);
    if (report->is_singular)
        return phrase_of("no convergence: %s", imbalance_text(report->imbalance).text);
    const double tolerance = self->arguments[TOLERANCE_KEY].real;
    const residual_size left = report->residual;
    phrase text = phrase_of("no convergence (%s) after %s: the relative residual is %.3g",
                            krylov_reason_names[report->reason],
                            counted(report->iterations, "iteration").text, left.plain.norm);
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
                           system->settings.preconditioner.kind == NO_PRECONDITIONER
                       ? "use a preconditioner"
                   : has_stalled ? stalled[report->method]
                                 : advice[report->reason]);
    if (!is_stored(&system->a))
        phrase_add(&text, ": the diagonal is zero or negative in row %ld, counting from 1",
                   system->a.bad_diagonal_row + 1);
    if (report->reason == INDEFINITE)
        phrase_add(&text, "; `solve` with method: auto takes such a matrix");
    return text;
}

void report_outcome(step *self, krylov_system *system, const krylov_report *report, bool is_excused)
{
    dense_from_whole(&self->values[HISTORY]->dense, FLOAT64, report->history.items,
                     report->history.count);
    if (!all_ok()) return;
    self->values[SOLUTION]->is_complete = self->values[HISTORY]->is_complete = true;
    set_text(&self->facts, "reason", krylov_reason_names[report->reason]);
    set_integer(&self->facts, "iterations", report->iterations);
    set_real(&self->facts, "relative_residual", report->residual.plain.norm);
    set_real(&self->facts, "scaled_residual", report->residual.scaled.norm);
    set_real(&self->facts, "backward_error", report->residual.backward_error);
    set_integer(&self->facts, "replacements", report->replacements);
    set_integer(&self->facts, "restarts", report->restarts);
    set_integer(&self->facts, "resumed_from", report->resumed_from);
    set_integer(&self->facts, "halo", comm_max(system->a.given.ghosts.count));
    preconditioner_describe(&system->m, &self->facts);
    if (system->order.is_reordered) log_line("    the unknowns were renumbered for locality");
    if (report->is_floating && !report->is_singular)
        log_line("    the system is floating, so b and x have had their means taken out");
    self->is_cut_short = report->reason != CONVERGED;
    if (!self->is_cut_short) return;
    if (is_excused || self->arguments[ALLOW_UNCONVERGED_KEY].integer)
        warn("%s", failure_text(self, system, report).text);
    else
        fail(STEP_FAILED, "%s", failure_text(self, system, report).text);
}
