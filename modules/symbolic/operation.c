/* The operation `symbolic`. */
#include "data/value.h"
#include "ranks/log.h"
#include "sparse/operands.h"
#include "symbolic/symbolic.h"

#include <math.h>

enum { MATRIX, ORDERING, MATCHING, METHOD, PATTERN, MEMORY_LIMIT, ORDER };
enum { RESULT, ROW_ORDER, COLUMN_ORDER, SUPERNODES };

static const char *const method_names[] = {"auto", "gsofa", "etree", NULL};

static void plan(step *self)
{
    const argument *given = self->arguments;
    const sparse matrix = square_operand(self, MATRIX);
    const int64_t n = matrix.rows, needed = symbolic_least_memory(n);
    if (failed()) return;
    if (n > MOST_VERTICES)
        refuse(self, MATRIX, "'%s' has %ld rows, but its graph has 32-bit indices: at most %d",
               given[MATRIX].text, n, MOST_VERTICES);
    else if (given[MEMORY_LIMIT].set && given[MEMORY_LIMIT].integer < needed)
        refuse(self, MEMORY_LIMIT,
               "memory_limit is %s, but the search of one group of rows needs %ld bytes (%s)",
               bytes_text((double)given[MEMORY_LIMIT].integer).text, needed,
               bytes_text((double)needed).text);
    check_given_order(self, ORDER, n);
    self->workspace_bytes = 140 * (double)n + 13 * fmin(matrix.planned_entries, MOST_EDGES);
    self->values[RESULT]->sparse = (sparse){n, n, .is_pattern = true};
    if (!given[PATTERN].integer) self->values[RESULT]->kind = NO_VALUE;
    self->values[ROW_ORDER]->dense = self->values[COLUMN_ORDER]->dense = (dense){INT64, {1, {n}}};
    self->values[SUPERNODES]->dense.type = INT64;
}

static void store_share(buffer *whole, value *into)
{
    dense_from_whole(&into->dense, INT64, on_host(whole, READ), whole->count);
    into->is_complete = all_ok();
}

static void tell(step *self, const symbolic_report *report, int64_t n)
{
    const int64_t entries = report->nnz_l + report->nnz_u - n;
    const int64_t bytes = entries * (int64_t)sizeof(double);
    set_text(&self->facts, "method", method_names[report->method]);
    set_integer(&self->facts, "nnz_l", report->nnz_l);
    set_integer(&self->facts, "nnz_u", report->nnz_u);
    set_integer(&self->facts, "fill", report->fill);
    set_integer(&self->facts, "structural_rank", report->structural_rank);
    set_boolean(&self->facts, "matched", report->matched);
    set_real(&self->facts, "flops", report->flops);
    set_integer(&self->facts, "factor_bytes", bytes);

    if (report->missing_diagonal)
        log_line("    the diagonal lacks %ld of its %ld entries: %s", report->missing_diagonal, n,
                 report->matched ? "the matching has permuted the rows to fill it"
                                 : "with no matching, they count as present");
    log_line("    L + U has %.1f times the matrix's entries, in %s",
             (double)entries / (double)(entries - report->fill),
             counted(report->supernodes.count - 1, "supernode").text);
    log_line("    a factorization in float64 needs %s for the values, and %sflop",
             bytes_text((double)bytes).text, metric_text(report->flops).text);
    if (report->structural_rank < n)
        warn("'%s' is structurally singular: its structural rank is %ld, of %ld. It is analysed "
             "with a full diagonal added",
             self->arguments[MATRIX].text, report->structural_rank, n);
}

static void run(step *self)
{
    const argument *given = self->arguments;
    SCOPED_MEMORY int32_t *order = given_order(self, ORDER);
    const symbolic_settings settings = {
        (ordering_method)given[ORDERING].integer, (matching_choice)given[MATCHING].integer,
        (symbolic_method)given[METHOD].integer, given[MEMORY_LIMIT].integer, order};
    SCOPED(sparse) spare = {0};
    sparse *matrix = sparse_operand(given[MATRIX].value, &spare);
    if (!all_ok()) return;
    SCOPED(symbolic_report) report = {0};
    symbolic_analyse(matrix, &settings, self->context, &report,
                     given[PATTERN].integer ? &self->values[RESULT]->sparse : NULL);
    if (!report.is_counted) return;
    self->values[RESULT]->is_complete = all_ok() && given[PATTERN].integer;

    /* The counts are kept even if the pattern did not fit. */
    const failure of_pattern = take_failure();
    store_share(&report.row_order, self->values[ROW_ORDER]);
    store_share(&report.column_order, self->values[COLUMN_ORDER]);
    store_share(&report.supernodes, self->values[SUPERNODES]);
    tell(self, &report, matrix->rows);
    restore_failure(&of_pattern);
}

const operation symbolic_operation = {
    .name = "symbolic",
    .help = "Find the structure and the cost of a sparse LU factorization without pivoting",
    .keys =
        {
            [MATRIX] = {"matrix", KEY_VALUE, "A; only its pattern counts", .kinds = DENSE | SPARSE},
            [ORDERING] = {"ordering", KEY_CHOICE,
                          "of A + Aᵀ: nested dissection, minimum degree, or as given", "metis",
                          .choices = (const char *const[]){"metis", "amd", "natural", NULL}},
            [MATCHING] =
                {"matching", KEY_CHOICE,
                 "permute rows for a zero-free diagonal; auto if an entry of it is missing", "auto",
                 .choices = (const char *const[]){"auto", "true", "false", NULL}},
            [METHOD] = {"method", KEY_CHOICE,
                        "auto takes the elimination tree if the pattern is symmetric", "auto",
                        .choices = method_names},
            [PATTERN] = {"pattern", KEY_BOOLEAN, "store the pattern of L + U, as result", "false"},
            [MEMORY_LIMIT] = {"memory_limit", KEY_BYTES,
                              "a rank's search workspace, which sets how many groups run at once",
                              .optional = true, .may_change = true},
            [ORDER] = {"order", KEY_VALUE,
                       "the columns in an order of your own, in place of the ordering's",
                       .optional = true, .kinds = DENSE},
        },
    .values = {[RESULT] = {"result", "the pattern of L + U; only with pattern: true", SPARSE},
               [ROW_ORDER] = {"row_order", "row i of B is this row of A", DENSE},
               [COLUMN_ORDER] = {"column_order", "column j of B is this column of A", DENSE},
               [SUPERNODES] = {"supernodes", "each supernode's first row, then n", DENSE}},
    .facts = {{"method", "gsofa or etree, whichever ran", .type = FACT_TEXT},
              {"nnz_l", "entries of L, with the diagonal"},
              {"nnz_u", "entries of U, with the diagonal"},
              {"fill", "entries of L + U that B lacks"},
              {"structural_rank", "the most entries that a row order can put on the diagonal"},
              {"matched", "whether the matching was applied"},
              {"flops", "of the numeric factorization", .type = FACT_REAL},
              {"factor_bytes", "of the values of L + U in float64"}},
    .phases = {"gather", "matching", "ordering", "permute", "search", "pattern"},
    .plan = plan,
    .run = run,
};
