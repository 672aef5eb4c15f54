/* The operation `solve`. */
#include "krylov/outcome.h"
#include "solve/attempts.h"
#include "solve/direct_solve.h"
#include "sparse/operands.h"

static sparse plan_matrix(step *self)
{
    const argument *given = self->arguments;
    if (given[MATRIX_KEY].set == given[FACTORS_KEY].set) {
        refuse(self, given[MATRIX_KEY].set ? FACTORS_KEY : MATRIX_KEY,
               "give either 'matrix' or 'factors'");
        return (sparse){0};
    }
    if (given[MATRIX_KEY].set)
        return must_be_direct(self) ? plan_factors(self, MATRIX_KEY, FIRST_FACTOR_KEY)
                                    : square_operand(self, MATRIX_KEY);
    const sparse matrix = matrix_of_factors(&given[FACTORS_KEY].value->record);
    if (!matrix.rows)
        refuse(self, FACTORS_KEY, "'%s' is damaged, or has a newer format than this kerndeck reads",
               given[FACTORS_KEY].text);
    if (given[FIRST_FACTOR_KEY + FACTOR_KIND].integer != KIND_AUTO ||
        given[FIRST_FACTOR_KEY + FACTOR_ORDERING].integer != ORDER_AUTO ||
        given[FIRST_FACTOR_KEY + FACTOR_ORDER].set ||
        given[FIRST_FACTOR_KEY + FACTOR_MEMORY_LIMIT].set)
        refuse(self, FACTORS_KEY,
               "kind, ordering, order and memory_limit are keys of the step that made the factors");
    return matrix;
}

/* With `auto`, that of the first choice for a large matrix; anything else is tried if it fits. */
static void plan_iterations(step *self, const sparse *matrix)
{
    const argument *given = self->arguments;
    const bool is_free = given[PRECONDITIONER_KEY].integer == AUTO_PRECONDITIONER;
    const krylov_method method = given[METHOD_KEY].integer == BY_GMRES ? GMRES : CLASSIC_CG;
    const int64_t restart = given[RESTART_KEY].integer;
    self->workspace_bytes = estimate_solver_bytes(
        self, matrix, method,
        is_free ? AMG : (preconditioner_kind)given[PRECONDITIONER_KEY].integer, restart,
        &self->optional_bytes);
    if (is_free)
        self->optional_bytes +=
            self->workspace_bytes -
            estimate_solver_bytes(self, matrix, method, JACOBI, restart, &(double){0});
}

static void plan(step *self)
{
    argument *given = self->arguments;
    const sparse matrix = plan_matrix(self);
    const int64_t columns = plan_solver_step(self, &matrix);
    if (failed()) return;
    if (!given[TOLERANCE_KEY].set) given[TOLERANCE_KEY] = (argument){.set = true, .real = 1e-8};
    if (!must_be_direct(self)) return plan_iterations(self, &matrix);
    if (given[METHOD_KEY].integer != BY_AUTO && given[METHOD_KEY].integer != BY_DIRECT)
        refuse(self, METHOD_KEY, "%s needs 'matrix', not 'factors'", given[METHOD_KEY].text);
    else if (given[PRECONDITIONER_KEY].integer != AUTO_PRECONDITIONER &&
             given[PRECONDITIONER_KEY].integer != NO_PRECONDITIONER)
        refuse(self, PRECONDITIONER_KEY, "a direct solve takes no preconditioner");
    self->workspace_bytes += direct_solve_bytes(self, matrix.rows, columns);
}

static void solve_with_factors(step *self)
{
    const argument *given = &self->arguments[FACTORS_KEY];
    SCOPED(step_sides) operands =
        step_sides_of(self, matrix_of_factors(&given->value->record).rows, NULL);
    if (!all_ok()) return;
    factorization *factors = factors_of(&given->value->record);
    if (!factors) {
        self->at_fault = given;
        return locate_failure("'%s'", given->text);
    }
    SCOPED(refinement_report) report = {0};
    solve_by_factors(self, factors, operands.sides, &report);
    if (all_ok()) report_direct_outcome(self, &report);
}

static void run(step *self)
{
    if (self->arguments[FACTORS_KEY].set) return solve_with_factors(self);
    if (!self->kept) self->kept = allocate_zeroed(1, sizeof(kept_solve));
    if (all_ok()) solve_with_matrix(self, self->kept);
}

static void free_kept(void *kept)
{
    kept_solve_free(kept);
    release(kept);
}

const operation solve_operation = {
    .name = "solve",
    .help = "Solve A x = b for any regular sparse matrix, by the method that suits it",
    .keys =
        {
            [MATRIX_KEY] = {"matrix", KEY_VALUE, "A, in A x = b", .optional = true,
                            .kinds = DENSE | SPARSE},
            [PRECONDITIONER_KEY] =
                {"preconditioner", KEY_CHOICE,
                 "block-jacobi is incomplete Cholesky or LU in each block, and amg is multigrid",
                 "auto", .choices = preconditioner_names_or_auto},
            [TOLERANCE_KEY] = {"tolerance", KEY_REAL,
                               "what |b - A x| / |b| may be; 1e-8, which a direct solve only warns "
                               "of unless it is set",
                               .optional = true, .above_least = true, .greatest = 1},
            SOLVER_KEYS,
            [FACTORS_KEY] = {"factors", KEY_VALUE,
                             "in place of the matrix, what factor has made of it", .optional = true,
                             .kinds = RECORD, .record_type = FACTORS},
            [METHOD_KEY] = {"method", KEY_CHOICE,
                            "auto looks at the matrix, says what it chose, and goes on to a "
                            "sturdier method if that fails",
                            "auto", .choices = solve_method_names},
            [RESTART_KEY] = {"restart", KEY_INTEGER, "steps in a cycle of gmres", "30", .least = 1,
                             .greatest = 1000},
            [REFINE_KEY] =
                {"refine", KEY_BOOLEAN,
                 "a direct x to a backward error near 1e-16; false is twice as fast, and "
                 "refines only an x that would fail",
                 "true"},
            FACTOR_KEYS(FIRST_FACTOR_KEY),
        },
    .values =
        {[SOLUTION] = {"result", "x, shaped like the matrix's grid or else like b", DENSE},
         [HISTORY] = {"history",
                      "the relative residual from the start on; an iteration's is an estimate",
                      DENSE}},
    .facts = {{"method", "the one that gave x", .type = FACT_TEXT},
              {"preconditioner", "its preconditioner; none, for a direct solve", .type = FACT_TEXT},
              SOLVER_FACTS},
    .phases = {"solve"},
    .plan = plan,
    .run = run,
    .free_kept = free_kept,
};
