/* The operation `ifcg`. */
#include "krylov/outcome.h"
#include "krylov/solve.h"
#include "sparse/operands.h"

enum { VARIANT = SOLVER_KEY_COUNT, FUSE };

static const char *const variant_names[] = {
    [IFCG1] = "ifcg1", [IFCG2] = "ifcg2", [CLASSIC_CG] = "cg", NULL};

static void plan(step *self)
{
    argument *given = self->arguments;
    const sparse matrix = square_operand(self, MATRIX_KEY);
    plan_solver_step(self, &matrix);
    if (failed()) return;
    /* A cycle takes far longer than a reduction, and classic CG can have it in float32. */
    const preconditioner_kind kind = (preconditioner_kind)given[PRECONDITIONER_KEY].integer;
    const krylov_method usual = kind == AMG ? CLASSIC_CG : IFCG1;
    if (!given[VARIANT].set)
        given[VARIANT] = (argument){.set = true, .integer = usual, .text = variant_names[usual]};
    self->workspace_bytes =
        estimate_solver_bytes(self, &matrix, usual, kind, 0, &self->optional_bytes);
}

static void free_kept(void *kept)
{
    kept_system_free(kept);
    release(kept);
}

static void run(step *self)
{
    const argument *given = self->arguments;
    if (!self->kept) self->kept = allocate_zeroed(1, sizeof(kept_system));
    kept_system *kept = self->kept;
    if (all_ok()) refresh_system(self, kept);
    if (!all_ok()) return;
    SCOPED(step_sides) operands = step_sides_of(self, kept->system.given->rows, kept->system.given);
    const krylov_settings settings = {
        .method = (krylov_method)given[VARIANT].integer,
        .tolerance = given[TOLERANCE_KEY].real,
        .max_iterations = given[ITERATION_LIMIT_KEY].integer,
        .fuse = given[FUSE].integer,
    };
    const system_settings wanted = system_settings_of(
        self, kept, settings.method, (preconditioner_kind)given[PRECONDITIONER_KEY].integer);
    SCOPED(krylov_report) report = {0};
    if (!all_ok()) return;
    if (prepare_system(&kept->system, &wanted, &self->context->timers) &&
        krylov_solve(&kept->system, operands.sides, &settings, self->context, &report))
        report_outcome(self, &kept->system, &report, false);
    else
        blame_matrix(self);
}

const operation ifcg_operation = {
    .name = "ifcg",
    .help = "Solve a sparse symmetric positive definite system by conjugate gradients",
    .labels_its_results = true,
    .keys =
        {
            [MATRIX_KEY] = {"matrix", KEY_VALUE, "A, in A x = b", .kinds = DENSE | SPARSE},
            [PRECONDITIONER_KEY] =
                {"preconditioner", KEY_CHOICE,
                 "block-jacobi is incomplete Cholesky in each block, and amg is multigrid",
                 "jacobi", .choices = preconditioner_names},
            [TOLERANCE_KEY] = {"tolerance", KEY_REAL, "stop when |b - A x| / |b| is at most this",
                               "1e-8", .above_least = true, .greatest = 1},
            SOLVER_KEYS,
            [VARIANT] = {"variant", KEY_CHOICE,
                         "one hidden reduction an iteration, two, or classic CG's two blocking "
                         "ones; by default ifcg1, or cg with amg",
                         .optional = true, .choices = variant_names},
            [FUSE] = {"fuse", KEY_INTEGER,
                      "iterations between the host's checks; at most 200 take effect", "20",
                      .least = 1, .greatest = 100000, .may_change = true},
        },
    .values = {[SOLUTION] = {"result", "x, shaped like the matrix's grid or else like b", DENSE},
               [HISTORY] = {"history", "estimated relative residual, from the start on", DENSE}},
    .facts = {SOLVER_FACTS},
    .phases = {"setup", "reorder", "preconditioner", "iterate", "wait", "replace", "verify"},
    .plan = plan,
    .run = run,
    .free_kept = free_kept,
};
