#include "unit.h"

#include "matrices.h"
#include "sparse/scaled_matrix.h"
#include "sparse/tiling.h"

#include <math.h>

TEST(the_way_back_takes_each_tile_once_within_its_run_and_starts_near_its_end)
{
    for (int tiles = 1; tiles < 64; tiles++) {
        for (int runs = 1; runs < 7; runs++) {
            uint64_t seen = 0;
            for (int run = 0; run < runs; run++) {
                const range own = share_of(tiles, run, runs);
                for (int64_t k = own.first; k < own.first + own.count; k++) {
                    const int64_t tile = tile_on_way_back(k, tiles, runs);
                    const int64_t skipped = k == own.first ? own.count * 7 / 8 : 0;
                    assert_in_range(tile, own.first + skipped, own.first + own.count - 1);
                    seen |= 1UL << tile;
                }
            }
            assert_int_equal(seen, (1UL << tiles) - 1);
        }
    }
}

static void assert_product(scaled_matrix *a, const double *expected)
{
    const int64_t first = a->source->by_rows.own.first, margin = vector_margin(&a->tiled);
    SCOPED(buffer) storage = {0};
    const vector_block both = tiled_vectors(&a->tiled, 2, &storage);
    const double *scale = on_host(&a->scale, READ);
    double *in = (double *)on_host(&storage, UPDATE) + margin;
    for (int64_t i = 0; i < a->rows; i++) in[i] = sin((double)(first + i)) / scale[i];
    on_device(&storage, UPDATE);
    tiled_multiply(&a->tiled, one_vector(both.first), one_vector(vector_at(both, 1)), NULL, NULL);
    const double *out = (double *)on_host(&storage, READ) + margin + both.stride;
    for (int64_t i = 0; i < a->rows; i++)
        assert_true(fabs(out[i] / scale[i] - expected[first + i]) <=
                    1e-12 * (10 + fabs(expected[first + i])));
}

TEST(bands_jagged_long_and_ghost_rows_together_are_the_matrix)
{
    enum { N = 6000 };
    SCOPED_MEMORY double *expected = allocate_zeroed(N, sizeof *expected);
    SCOPED(sparse) source = mixed_matrix(N, true, expected);
    for (int unit_diagonal = 0; unit_diagonal < 2; unit_diagonal++) {
        SCOPED(scaled_matrix) a;
        assert_true(
            scaled_matrix_build(&a, &source, (scaling_options){unit_diagonal, .most_vectors = 1}));
        assert_int_equal(a.tiled.bands.offsets.count, 2);
        assert_true(a.tiled.jagged.values.count > 0);
        assert_int_equal(comm_sum(a.tiled.long_rows.rows.count), 1);
        assert_product(&a, expected);
    }
}

TEST(nodes_with_several_unknowns_are_stored_as_row_groups)
{
    enum { NODES = 333, UNKNOWNS = 6, N = NODES * UNKNOWNS };
    uint64_t seed = 600;
    SCOPED_MEMORY double *expected = allocate_zeroed(N, sizeof *expected);
    SCOPED(sparse) source = {N, N};
    SCOPED(assembly) build = assembly_of(&source, 1);
    for (int64_t link = 0; link < 8L * NODES; link++) {
        const int64_t node = link % NODES, other = (node + 1 + draw(&seed, 60)) % NODES;
        for (int k = 0; k < UNKNOWNS * UNKNOWNS; k++)
            add_edge(&build, node * UNKNOWNS + k / UNKNOWNS, other * UNKNOWNS + k % UNKNOWNS,
                     2 + draw_real(&seed), expected);
    }
    assert_true(assembly_exchange(&build) && assembly_finish(&build));
    for (int unit_diagonal = 0; unit_diagonal < 2; unit_diagonal++) {
        SCOPED(scaled_matrix) a;
        assert_true(
            scaled_matrix_build(&a, &source, (scaling_options){unit_diagonal, .most_vectors = 1}));
        assert_true(a.tiled.groups.values.count > 0 && !a.tiled.bands.offsets.count);
        assert_product(&a, expected);
    }
}

/* Small whole numbers, so that every product is exact in any order. */
enum { VECTORS = 3 };
static double x_at(int64_t i, int64_t j) { return (double)((i * 7 + j * 3) % 11 - 5); }
static double row_factor(int64_t i) { return (double)(1 + i % 3); }
static double column_factor(int64_t i) { return (double)(1 + i % 2); }

typedef enum { BANDED, SCATTERED, GROUPED } pattern_kind;

/* The k-th column of a row; -1 after the last. Row 5 of a scattered matrix is full. */
static int64_t column_of(pattern_kind kind, int64_t row, int64_t k, int64_t columns)
{
    static const int64_t offsets[] = {-9, -1, 0, 1, 40};
    if (kind == BANDED) return k < COUNT_OF(offsets) ? (row + offsets[k] + columns) % columns : -1;
    if (kind == SCATTERED && row == 5) return k < columns ? k : -1;
    if (k >= (kind == GROUPED ? 30 : row % 7)) return -1;
    return (int64_t)(random_bits(kind == GROUPED ? row / 12 : row, k) % (uint64_t)columns);
}

static double entry_of(int64_t row, int64_t column) { return (double)((row + 2 * column) % 9 - 4); }

static sparse general_matrix(pattern_kind kind, partition by_rows, partition by_columns)
{
    sparse matrix = {by_rows.total, by_columns.total, .by_rows = by_rows, .by_columns = by_columns};
    SCOPED(assembly) build = assembly_of(&matrix, 0);
    for (int64_t row = comm_rank(); row < matrix.rows; row += comm_size())
        for (int64_t k = 0, column; (column = column_of(kind, row, k, matrix.columns)) >= 0; k++)
            assembly_add(&build, row, column, entry_of(row, column));
    assert_true(assembly_exchange(&build) && assembly_finish(&build));
    return matrix;
}

static buffer factors(range own, double (*factor)(int64_t))
{
    buffer made = buffer_of(own.count, sizeof(double));
    double *all = on_host(&made, WRITE);
    for (int64_t i = 0; i < own.count; i++) all[i] = factor(own.first + i);
    return made;
}

static void assert_rows(pattern_kind kind, const sparse *matrix, const double *y, int64_t j,
                        bool is_scaled)
{
    for (int64_t i = 0, row = matrix->by_rows.own.first; i < matrix->by_rows.own.count;
         i++, row++) {
        double sum = 0;
        for (int64_t k = 0, column; (column = column_of(kind, row, k, matrix->columns)) >= 0; k++)
            sum +=
                entry_of(row, column) * (is_scaled ? column_factor(column) : 1) * x_at(column, j);
        assert_true(y[i] == (is_scaled ? row_factor(row) : 1) * sum);
    }
}

/* Returns the entries that the storage under test holds, over all ranks. */
static int64_t check_both_products(pattern_kind kind, partition by_rows, partition by_columns)
{
    SCOPED(sparse) matrix = general_matrix(kind, by_rows, by_columns);
    SCOPED(buffer) row_scale = factors(by_rows.own, row_factor);
    SCOPED(buffer) column_scale = factors(by_columns.own, column_factor);
    SCOPED(sparse_operator) given;
    assert_true(sparse_operator_build(&given, &matrix, VECTORS));
    SCOPED(tiled_matrix) tiled = tiled_matrix_of(
        &given, (tiling_options){on_device(&row_scale, READ), on_device(&column_scale, READ)});
    tiled_matrix_fill(&tiled);

    SCOPED(buffer) of_x = {0};
    SCOPED(buffer) of_y = {0};
    vector_block x = tiled_vectors(&tiled, VECTORS, &of_x),
                 y = tiled_vectors(&tiled, VECTORS, &of_y);
    double *in = (double *)on_host(&of_x, UPDATE) + vector_margin(&tiled);
    for (int64_t j = 0; j < VECTORS; j++)
        for (int64_t i = 0; i < by_columns.own.count; i++)
            in[j * x.stride + i] = x_at(by_columns.own.first + i, j);
    on_device(&of_x, READ);
    for (int trial = 0; trial < 2 * VECTORS; trial++) {
        const bool is_tiled = trial % 2;
        x.count = y.count = VECTORS - trial / 2;
        on_device(&of_y, WRITE);
        if (is_tiled)
            tiled_multiply(&tiled, x, y, NULL, NULL);
        else
            sparse_multiply(&given, x, y, NULL);
        const double *out = (double *)on_host(&of_y, READ) + vector_margin(&tiled);
        for (int64_t j = 0; j < y.count; j++)
            assert_rows(kind, &matrix, out + j * y.stride, j, is_tiled);
    }
    return comm_sum(kind == BANDED    ? tiled.bands.mirror
                    : kind == GROUPED ? tiled.groups.values.count
                                      : tiled.jagged.values.count);
}

TEST(a_square_matrix_with_no_symmetry_is_multiplied_in_each_storage)
{
    for (pattern_kind kind = BANDED; kind <= GROUPED; kind++) {
        const partition rows = partition_of_counts(comm_rank() == 1 ? 0 : 600 + 24L * comm_rank());
        assert_true(check_both_products(kind, rows, partition_copy(&rows)) > 0);
    }
}

TEST(tall_and_wide_matrices_are_multiplied)
{
    for (pattern_kind kind = BANDED; kind <= GROUPED; kind++) {
        check_both_products(kind, even_partition(1500), even_partition(3));
        check_both_products(kind, even_partition(3), even_partition(1500));
        check_both_products(kind, even_partition(700),
                            partition_of_counts(400L * (comm_rank() + 1)));
    }
}

int test_sparse(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_way_back_takes_each_tile_once_within_its_run_and_starts_near_its_end),
        cmocka_unit_test(bands_jagged_long_and_ghost_rows_together_are_the_matrix),
        cmocka_unit_test(nodes_with_several_unknowns_are_stored_as_row_groups),
        cmocka_unit_test(a_square_matrix_with_no_symmetry_is_multiplied_in_each_storage),
        cmocka_unit_test(tall_and_wide_matrices_are_multiplied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
