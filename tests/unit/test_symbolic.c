#include "unit.h"

#include "data/assembly.h"
#include "ordering/etree.h"
#include "ordering/matching.h"
#include "symbolic/symbolic.h"

#include <string.h>

enum { N = 150 };
typedef bool full_pattern[N][N];

static sparse random_pattern(full_pattern a, bool is_symmetric, bool has_diagonal, uint64_t seed)
{
    memset(a, 0, sizeof(full_pattern));
    for (int i = 0; i < N; i++) {
        a[i][has_diagonal ? i : (i * 7 + 1) % N] = true;
        const int64_t j = draw(&seed, N);
        a[i][j] = true;
        a[j][i] |= is_symmetric;
    }
    sparse matrix = {N, N};
    SCOPED(assembly) build = assembly_of(&matrix, 0);
    for (int at = comm_rank(); at < N * N; at += comm_size())
        if (a[at / N][at % N]) assembly_add(&build, at / N, at % N, 1);
    assert_true(assembly_exchange(&build) && assembly_finish(&build));
    return matrix;
}

static void eliminate(full_pattern b)
{
    for (int k = 0; k < N; k++)
        for (int i = k + 1; i < N; i++)
            for (int j = k + 1; j < N && b[i][k]; j++) b[i][j] |= b[k][j];
}

TEST(the_tree_and_its_counts_are_those_of_elimination)
{
    full_pattern a;
    SCOPED(sparse) matrix = random_pattern(a, true, true, 900);
    SCOPED(graph) g = {0};
    assert_true(graph_gather(&g, &matrix));
    SCOPED_MEMORY int32_t *parents = elimination_tree(&g);
    SCOPED_MEMORY int32_t *counts = column_counts(&g, parents);
    eliminate(a);
    for (int j = 0; j < N; j++) {
        int count = 0, parent = N;
        for (int i = N - 1; i > j; i--)
            if (a[i][j]) count++, parent = i;
        assert_int_equal(parents[j], parent);
        assert_int_equal(counts[j], count);
    }
}

static void assert_analysis(bool is_symmetric, bool has_diagonal, symbolic_settings settings)
{
    full_pattern a, b;
    SCOPED(sparse) matrix = random_pattern(a, is_symmetric, has_diagonal, 1000 + settings.ordering);
    SCOPED(sparse) filled = {0};
    SCOPED(symbolic_report) report = {0};
    symbolic_analyse(&matrix, &settings, &(context){0}, &report, &filled);
    assert_true(all_ok());
    assert_int_equal(report.structural_rank, N);
    const int32_t *rows = on_host(&report.row_order, READ),
                  *columns = on_host(&report.column_order, READ);
    for (int at = 0; at < N * N; at++) b[at / N][at % N] = a[rows[at / N]][columns[at % N]];
    for (int i = 0; i < N; i++) assert_true(b[i][i]);
    eliminate(b);

    int64_t lower = 0, upper = 0;
    for (int at = 0; at < N * N; at++) {
        lower += b[at / N][at % N] && at % N <= at / N;
        upper += b[at / N][at % N] && at % N >= at / N;
    }
    assert_int_equal(report.nnz_l, lower);
    assert_int_equal(report.nnz_u, upper);
    const sparse_view found = sparse_on_host(&filled);
    for (int64_t i = 0, first = filled.by_rows.own.first; i < found.rows; i++)
        for (int j = 0; j < N; j++)
            assert_int_equal(sparse_entry(found, i, j - first), b[first + i][j]);
}

TEST(the_search_finds_the_pattern_of_elimination_under_each_ordering)
{
    for (ordering_method ordering = ORDER_METIS; ordering <= ORDER_NATURAL; ordering++) {
        assert_analysis(false, true, (symbolic_settings){ordering});
        assert_analysis(false, false, (symbolic_settings){ordering});
        assert_analysis(true, true, (symbolic_settings){ordering, .method = METHOD_ETREE});
        assert_analysis(true, true, (symbolic_settings){ordering, .method = METHOD_GSOFA});
    }
}

TEST(a_matching_counts_the_structural_rank)
{
    /* Three rows share two columns. */
    const graph g = {4, (int32_t[]){0, 2, 3, 5, 8}, (int32_t[]){0, 1, 0, 0, 1, 1, 2, 3}};
    int32_t rows[4], seen = 0;
    assert_int_equal(match_rows(&g, rows), 3);
    for (int j = 0; j < 4; j++) seen |= 1 << rows[j];
    assert_int_equal(seen, 15);
}

int test_symbolic(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tree_and_its_counts_are_those_of_elimination),
        cmocka_unit_test(the_search_finds_the_pattern_of_elimination_under_each_ordering),
        cmocka_unit_test(a_matching_counts_the_structural_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
