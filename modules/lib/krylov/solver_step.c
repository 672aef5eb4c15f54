#include "krylov/solver_step.h"

#include "sparse/operands.h"

const char *const reorder_names[] = {
    [REORDER_AUTO] = "auto", [REORDER_ALWAYS] = "true", [REORDER_NEVER] = "false", NULL};

static int64_t columns_of(const step *self, int64_t rows)
{
    return shape_count(self->values[SOLUTION]->dense.shape) / greatest(rows, 1);
}

int64_t plan_solver_step(step *self, const sparse *matrix)
{
    argument *given = self->arguments;
    const int64_t n = matrix->rows;
    if (!failed() && !given[RHS_KEY].set && !matrix->is_model_problem)
        refuse(self, RHS_KEY, "the key 'rhs' is missing: name a vector, or write 'rhs: %s' for A·1",
               MANUFACTURED);
    const int64_t columns = plan_vectors(self, RHS_KEY, matrix, true),
                  guesses = plan_vectors(self, GUESS_KEY, matrix, columns > 1);
    if (!failed() && given[GUESS_KEY].value && guesses != columns)
        refuse(self, GUESS_KEY, "there are %ld right-hand sides, but '%s' has %s", columns,
               given[GUESS_KEY].text, counted(guesses, "column").text);
    if (failed()) return columns;
    plan_near_null(self, FIRST_NEAR_NULL_KEY, n);
    if (!given[RHS_KEY].set) given[RHS_KEY] = (argument){.set = true, .text = MANUFACTURED};
    if (!given[ITERATION_LIMIT_KEY].set)
        given[ITERATION_LIMIT_KEY] = (argument){.set = true, .integer = greatest(10 * n, 1000)};
    const shape of_rhs = given[RHS_KEY].value ? value_shape(given[RHS_KEY].value) : shape_of(1, &n);
    self->values[SOLUTION]->dense =
        (dense){FLOAT64, matrix->grid.axes && columns == 1 ? matrix->grid : of_rhs};
    return columns;
}

/* The bytes a row are its vectors, and those an entry its own copy of the matrix and any factors.
 * A grid's entries lie in bands. Nothing is known of a file's, so they count as scattered, and as
 * mostly in other ranks' columns; a job that is short of memory may still try. */
double estimate_solver_bytes(step *self, const sparse *matrix, krylov_method method,
                             preconditioner_kind kind, int64_t restart, double *optional)
{
    enum { VECTORS = 90, FURTHER_COLUMN = 125, BANDED = 7, SCATTERED = 6, GHOST = 30 };
    const preconditioner_method *m = preconditioner_method_of(kind);
    const double rows = (double)matrix->rows / self->ranks,
                 entries = matrix->planned_entries / self->ranks;
    const double columns = (double)least(columns_of(self, matrix->rows), MOST_COLUMNS);
    const double basis = method == GMRES ? (double)(least(restart, matrix->rows) + 1) *
                                               sizeof(double) * (1 + m->is_costly)
                                         : 0;
    *optional = matrix->grid.axes ? 0 : entries * (SCATTERED + GHOST * (1 - 1.0 / self->ranks));
    if (!matrix->grid.axes && self->arguments[REORDER_KEY].integer != REORDER_NEVER)
        *optional += renumbering_bytes(matrix, self->ranks);
    return rows * (VECTORS + (columns > 1) * columns * FURTHER_COLUMN + columns * basis +
                   m->row_bytes) +
           entries * (BANDED + m->entry_bytes) + *optional;
}

void kept_system_free(kept_system *of)
{
    krylov_system_free(&of->system);
    sparse_free(&of->converted);
    buffer_free(&of->near_null_vectors);
    *of = (kept_system){0};
}

bool refresh_system(step *self, kept_system *kept)
{
    const int keys[] = {MATRIX_KEY, FIRST_NEAR_NULL_KEY + COORDINATES_KEY,
                        FIRST_NEAR_NULL_KEY + NEAR_NULL_KEY};
    value *matrix = self->arguments[MATRIX_KEY].value;
    const int64_t rows = value_shape(matrix).sizes[0];
    kept_system fresh = {0};
    bool is_same =
        kept->system.given &&
        kept->near_null.node_rows == plan_near_null(self, FIRST_NEAR_NULL_KEY, rows).node_rows;
    for (int i = 0; i < COUNT_OF(keys); i++) {
        const value *given = self->arguments[keys[i]].value;
        fresh.revisions[i] = given ? given->revision : 0;
        is_same &= fresh.revisions[i] == kept->revisions[i];
    }
    if (is_same && matrix->kind == SPARSE && kept->system.given != &matrix->sparse &&
        !kept->converted.rows)
        is_same = false;
    if (is_same) return false;
    kept_system_free(kept);
    *kept = fresh;
    kept->system.given = sparse_operand(matrix, &kept->converted);
    if (all_ok())
        kept->near_null = near_null_of(self, FIRST_NEAR_NULL_KEY, rows, &kept->near_null_vectors);
    return true;
}

system_settings system_settings_of(const step *self, const kept_system *kept, krylov_method method,
                                   preconditioner_kind kind)
{
    const argument *given = self->arguments;
    return (system_settings){
        .has_fixed_rows = kept->had_empty_rows,
        .reorder = (reorder_choice)given[REORDER_KEY].integer,
        .columns = columns_of(self, kept->system.given->rows),
        .preconditioner = {.kind = kind,
                           .degree = given[DEGREE_KEY].integer,
                           .block_rows = given[BLOCK_ROWS_KEY].integer,
                           .near_null = kept->near_null,
                           .must_be_linear = kind == AMG && method < CLASSIC_CG}};
}

/* A·1 */
static const double *row_sums(sparse *matrix, buffer *storage)
{
    const sparse_view a = sparse_on_device(matrix);
    double *sums = buffer_room(storage, a.rows, sizeof *sums);
    FOR_EACH(row, a.rows) {
        double sum = 0;
        for (int64_t at = a.starts[row]; at < a.starts[row + 1]; at++) sum += a.values[at];
        sums[row] = sum;
    }
    return sums;
}

static const double *rows_of_key(step *self, int index, int64_t rows, buffer *spares)
{
    if (!self->arguments[index].value) return NULL;
    const double *flat = finite_operand(self, index, &spares[0]);
    return all_ok() ? whole_rows(flat, rows, columns_of(self, rows), &spares[1]) : NULL;
}

step_sides step_sides_of(step *self, int64_t rows, sparse *matrix)
{
    step_sides made = {.sides.columns = columns_of(self, rows)};
    made.sides.b = self->arguments[RHS_KEY].value || !matrix
                       ? rows_of_key(self, RHS_KEY, rows, made.spares)
                       : row_sums(matrix, made.spares);
    made.sides.guess = rows_of_key(self, GUESS_KEY, rows, made.spares + 2);
    made.sides.x = lay_out_whole_rows(&self->values[SOLUTION]->dense, rows);
    return made;
}

void step_sides_free(step_sides *of)
{
    FOR_ALL(spare, of->spares, COUNT_OF(of->spares)) buffer_free(spare);
}

void blame_matrix(step *self)
{
    if (!failed_with(BAD_INPUT) || self->at_fault) return;
    self->at_fault = &self->arguments[MATRIX_KEY];
    locate_failure("'%s'", self->at_fault->text);
}
