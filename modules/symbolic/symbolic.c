#include "symbolic/symbolic.h"

#include "ordering/etree.h"
#include "ordering/matching.h"
#include "symbolic/filled_pattern.h"
#include "symbolic/summary.h"

#include <string.h>

static void replace(graph *old, graph new)
{
    graph_free(old);
    *old = new;
}

static buffer identity(int32_t n)
{
    buffer made = buffer_of(n, sizeof(int32_t));
    int32_t *order = on_host(&made, WRITE);
    for (int32_t i = 0; order && i < n; i++) order[i] = i;
    return made;
}

/* A full diagonal is a matching already, and stays. */
static void match(graph *a, matching_choice choice, symbolic_report *report)
{
    report->missing_diagonal = a->n - graph_diagonal_count(a);
    report->matched = choice == MATCH_ALWAYS || (choice == MATCH_AUTO && report->missing_diagonal);
    report->structural_rank = a->n;
    report->row_order = identity(a->n);
    if (!report->missing_diagonal) return;
    SCOPED(buffer) unused = buffer_of(a->n, sizeof(int32_t));
    int32_t *rows = on_host(report->matched ? &report->row_order : &unused, WRITE);
    if (all_ok()) report->structural_rank = match_rows(a, rows);
    if (report->matched && !failed()) replace(a, graph_permuted(a, rows, NULL));
}

static void choose_method(const graph *a, const graph *transposed, symbolic_method asked,
                          symbolic_report *report)
{
    const bool is_symmetric = graphs_equal(a, transposed);
    report->method = asked != METHOD_AUTO ? asked : is_symmetric ? METHOD_ETREE : METHOD_GSOFA;
    if (asked == METHOD_ETREE && !is_symmetric)
        fail(BAD_INPUT, "etree needs a symmetric pattern, which this is not%s; use gsofa or auto",
             report->matched && report->missing_diagonal ? " after the matching" : "");
}

/* Leaves B in place of the matched matrix. */
static void order(graph *a, const symbolic_settings *settings, context *run,
                  symbolic_report *report)
{
    const int32_t n = a->n;
    SCOPED(graph) transposed = graph_transposed(a);
    report->column_order = identity(n);
    if (!failed()) choose_method(a, &transposed, settings->method, report);
    if (!all_ok() || (settings->ordering == ORDER_NATURAL && !settings->order)) return;
    int32_t *columns = on_host(&report->column_order, WRITE);
    if (settings->order) {
        memcpy(columns, settings->order, n * sizeof *columns);
    } else {
        replace(&transposed, graph_symmetrized(a, &transposed));
        if (all_ok()) order_vertices(&transposed, settings->ordering, columns);
    }
    graph_free(&transposed);

    timers_enter(&run->timers, "permute");
    SCOPED(buffer) matched_rows = report->row_order;
    report->row_order = buffer_of(n, sizeof(int32_t));
    const int32_t *before = on_host(&matched_rows, READ);
    int32_t *rows = on_host(&report->row_order, WRITE);
    if (failed()) return;
    for (int32_t i = 0; i < n; i++) rows[i] = before[columns[i]];
    replace(a, graph_permuted(a, columns, columns));
}

/* With a symmetric pattern, row i of L is full across a supernode as soon as it holds i - 1. */
static void count_by_tree(const graph *b, factor_counts *found)
{
    int32_t *parents = elimination_tree(b), *counts = column_counts(b, parents);
    for (int32_t i = b->n - 1; counts && i >= 0; i--) parents[i] = i && parents[i - 1] == i ? 0 : i;
    found->dense_from = buffer_adopt((void *)&parents, b->n, sizeof(int32_t));
    found->counts[LOWER] = buffer_adopt((void *)&counts, b->n, sizeof(int32_t));
    found->counts[UPPER] = buffer_copy(&found->counts[LOWER]);
}

static void summarize(factor_counts *counts, int64_t off_diagonal, symbolic_report *report)
{
    const int64_t n = counts->dense_from.count;
    const factor_size size = size_of_factors(counts);
    report->supernodes = find_supernodes(counts);
    report->nnz_l = n + size.off_diagonal[LOWER];
    report->nnz_u = n + size.off_diagonal[UPPER];
    report->fill = size.off_diagonal[LOWER] + size.off_diagonal[UPPER] - off_diagonal;
    report->flops = size.flops;
    report->is_counted = all_ok();
}

static bool start_search(graph *b, int64_t memory_limit, const char *phase, context *run,
                         search *made)
{
    timers_enter(&run->timers, "permute");
    SCOPED(triangles) entries = triangles_of(b);
    graph_free(b);
    timers_enter(&run->timers, phase);
    return search_prepare(made, &entries, memory_limit, run);
}

void symbolic_analyse(sparse *matrix, const symbolic_settings *settings, context *run,
                      symbolic_report *report, sparse *pattern)
{
    SCOPED(graph) b = {0};
    timers_enter(&run->timers, "gather");
    if (!graph_gather(&b, matrix)) return;
    timers_enter(&run->timers, "matching");
    match(&b, settings->matching, report);
    if (!all_ok() || stop_if_asked(run)) return;
    const int64_t off_diagonal = b.starts[b.n] - (report->matched ? report->structural_rank
                                                                  : b.n - report->missing_diagonal);
    timers_enter(&run->timers, "ordering");
    order(&b, settings, run, report);
    if (!all_ok() || stop_if_asked(run)) return;

    SCOPED(search) paths = {0};
    SCOPED(factor_counts) counts = {0};
    timers_enter(&run->timers, "search");
    if (report->method == METHOD_ETREE)
        count_by_tree(&b, &counts);
    else if (start_search(&b, settings->memory_limit, "search", run, &paths))
        count_factors(&paths, &counts);
    summarize(&counts, off_diagonal, report);
    if (!pattern || !report->is_counted) return;

    timers_enter(&run->timers, "pattern");
    if (paths.slots || start_search(&b, settings->memory_limit, "pattern", run, &paths))
        build_filled_pattern(&paths, report->nnz_l + report->nnz_u - matrix->rows, pattern);
}

void symbolic_report_free(symbolic_report *report)
{
    FREE_BUFFERS(&report->row_order, &report->column_order, &report->supernodes);
}

int64_t symbolic_least_memory(int64_t n) { return slot_bytes(n); }
