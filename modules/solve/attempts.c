#include "solve/attempts.h"

#include "krylov/floating.h"
#include "krylov/outcome.h"
#include "krylov/solve.h"
#include "krylov/state.h"
#include "ranks/log.h"
#include "solve/direct_solve.h"
#include "solve/singular_systems.h"

void kept_solve_free(kept_solve *of)
{
    kept_system_free(&of->iterative);
    kept_factors_free(&of->direct);
    buffer_free(&of->empty_rows);
}

static phrase name_of(const attempt *one)
{
    if (one->method == BY_DIRECT) return phrase_of("direct");
    return phrase_of("%s with %s", solve_method_names[one->method],
                     one->preconditioner == NO_PRECONDITIONER
                         ? "no preconditioner"
                         : preconditioner_names[one->preconditioner]);
}

/* The same on any ranks, for a saved state. */
static int64_t code_of(const attempt *one) { return 10L * one->method + one->preconditioner; }

static bool is_floating(step *self, kept_system *kept)
{
    if (!rows_sum_to_zero(kept->system.given)) return false;
    const system_settings settings = settings_for_any_matrix(self, kept, JACOBI);
    return prepare_system(&kept->system, &settings, &self->context->timers) &&
           kept->system.a.is_symmetric;
}

/* A solve of no iterations centres x, and measures it against the floating matrix. */
static void measure_floating(step *self, krylov_system *system, krylov_sides sides,
                             refinement_report *report)
{
    SCOPED(krylov_report) found = {0};
    sides.guess = sides.x;
    if (!krylov_solve(
            system, sides,
            &(krylov_settings){CLASSIC_CG, self->arguments[TOLERANCE_KEY].real, .fuse = 1},
            &(context){0}, &found))
        return;
    report->relative_residual = found.residual.plain.norm;
    report->scaled_residual = found.residual.scaled.norm;
    report->backward_error = found.residual.backward_error;
    log_line("    the system is floating, so b and x have had their means taken out");
}

/* These two return whether the step is over, for better or worse. */
static bool try_direct(step *self, kept_solve *kept, krylov_sides sides, bool is_last)
{
    krylov_system *system = &kept->iterative.system;
    const bool floats = is_floating(self, &kept->iterative);
    if (!floats) krylov_system_free(system);
    SCOPED(buffer) balanced = floats ? balanced_loads(sides, system->given) : (buffer){0};
    SCOPED(sparse) pinned = floats ? pinned_matrix(system->given) : (sparse){0};
    if (floats) sides.b = on_device(&balanced, READ);
    shared_factors *made = all_ok()
                               ? factors_for(self, &kept->direct, floats ? &pinned : system->given,
                                             MATRIX_KEY, FIRST_FACTOR_KEY)
                               : NULL;
    if (!made && !is_last && ran_out_of_memory()) {
        log_line("    direct has failed: %s", take_failure().message);
        self->at_fault = NULL;
        return false;
    }
    if (!made) return true;
    SCOPED(refinement_report) report = {0};
    solve_by_factors(self, &made->factorization, sides, &report);
    if (floats && all_ok()) measure_floating(self, system, sides, &report);
    if (all_ok()) report_direct_outcome(self, &report);
    return true;
}

/* Conjugate gradients that were asked for get `ifcg`'s own verdict on a matrix that they cannot
 * take. */
static bool prepare_for(step *self, kept_system *kept, const attempt *one)
{
    system_settings settings = settings_for_any_matrix(self, kept, one->preconditioner);
    if (!scale_system(&kept->system, &settings, &self->context->timers)) return false;
    settings.takes_any = one->method != BY_IFCG || kept->system.a.is_symmetric;
    return prepare_system(&kept->system, &settings, &self->context->timers);
}

/* No other iteration could do better than rounding allows, or solve what has no solution. */
static bool is_final(const krylov_report *report, const attempt_list *choices, double tolerance)
{
    static const double NEARLY_SOLVED = 1e-6;
    const relative_norm left = report->residual.plain;
    const bool is_at_floor =
        report->reason == STAGNATED && left.rounding > tolerance && left.norm < NEARLY_SOLVED;
    return report->reason == CONVERGED || report->is_singular ||
           (is_at_floor && !choices->direct_is_cheap);
}

static bool try_iterating(step *self, kept_solve *kept, krylov_sides sides, bool is_last)
{
    enum {
        SHORTEST_WINDOW = 3,
        LONGEST_WINDOW_HERE = 20,
        WINDOWS_A_BUDGET = 16,
        PASSES_TO_REPAY = 3
    };
    const attempt *one = &kept->choices.attempts[kept->next];
    krylov_system *system = &kept->iterative.system;
    const double budget = is_last ? 0 : one->budget;
    SCOPED(krylov_report) report = {0};
    if (prepare_for(self, &kept->iterative, one)) {
        const krylov_settings settings = {
            .method = krylov_method_for(one->method, one->preconditioner, &system->a),
            .tolerance = self->arguments[TOLERANCE_KEY].real,
            .max_iterations = self->arguments[ITERATION_LIMIT_KEY].integer,
            .fuse = budget ? (int64_t)fmin(fmax(budget / WINDOWS_A_BUDGET, SHORTEST_WINDOW),
                                           LONGEST_WINDOW_HERE)
                           : LONGEST_WINDOW_HERE,
            .restart = self->arguments[RESTART_KEY].integer,
            .budget = budget,
            .attempt = code_of(one)};
        krylov_solve(system, sides, &settings, self->context, &report);
    }
    if (!all_ok() && !is_last && ran_out_of_memory()) {
        log_line("    %s has failed: %s", name_of(one).text, take_failure().message);
        krylov_system_free(system);
        return false;
    }
    if (failed()) {
        blame_matrix(self);
        return true;
    }
    if (report.is_over_budget ||
        (!is_last && !is_final(&report, &kept->choices, self->arguments[TOLERANCE_KEY].real))) {
        log_line("    %s is given up after %s: %s", name_of(one).text,
                 counted(report.iterations, "iteration").text,
                 report.is_over_budget ? "it converges too slowly"
                                       : krylov_reason_names[report.reason]);
        return false;
    }
    set_text(&self->facts, "method", solve_method_names[one->method]);
    set_text(&self->facts, "preconditioner", preconditioner_names[one->preconditioner]);
    report_outcome(self, system, &report);
    kept->was_slow = budget && (double)report.iterations > budget / PASSES_TO_REPAY &&
                     (one[1].method != BY_DIRECT || kept->choices.direct_is_cheap);
    return true;
}

/* A matrix that changes from pass to pass seldom changes its nature. */
static void choose_again(step *self, kept_solve *kept)
{
    const int64_t wanted = self->context->restored_state ? restored_attempt(self->context)
                           : kept->choices.count ? code_of(&kept->choices.attempts[kept->next])
                                                 : 0;
    kept->choices = choose_attempts(self, &kept->iterative);
    kept->next = 0;
    for (int i = kept->choices.count - 1; i >= 0; i--)
        if (code_of(&kept->choices.attempts[i]) == wanted) kept->next = i;
}

void solve_with_matrix(step *self, kept_solve *kept)
{
    const bool is_new = refresh_system(self, &kept->iterative);
    if (!all_ok()) return;
    if (is_new) {
        buffer_free(&kept->empty_rows);
        kept->empty_rows = mend_empty_rows(&kept->iterative);
    }
    sparse *matrix = kept->iterative.system.given;
    SCOPED(step_sides) operands = step_sides_of(self, matrix->rows, matrix);
    if (!all_ok() ||
        !check_empty_rows(&kept->empty_rows, &operands, !self->arguments[RHS_KEY].value))
        return;
    const int64_t asked = 10 * self->arguments[METHOD_KEY].integer +
                          self->arguments[PRECONDITIONER_KEY].integer + 100 * must_be_direct(self);
    if (is_new || asked != kept->asked)
        choose_again(self, kept);
    else if (kept->was_slow)
        kept->next++;
    kept->asked = asked;
    kept->was_slow = false;
    if (!all_ok()) return blame_matrix(self);

    /* A saved state serves only the first that is tried. */
    struct record *const restored = self->context->restored_state;
    for (;; kept->next++, self->context->restored_state = NULL) {
        const attempt *one = &kept->choices.attempts[kept->next];
        const bool is_last = kept->next + 1 == kept->choices.count;
        if (one->why.text[0]) log_line("    %s, since %s", name_of(one).text, one->why.text);
        if ((one->method == BY_DIRECT ? try_direct : try_iterating)(self, kept, operands.sides,
                                                                    is_last))
            break;
    }
    self->context->restored_state = restored;
}
