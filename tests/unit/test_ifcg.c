#include "unit.h"

#include "data/assembly.h"
#include "data/record.h"
#include "ifcg/ifcg.h"
#include "sparse/product.h"

#include <math.h>

/* Adds an edge of a weighted graph's Laplacian, and its part of y = A x. */
static void add_edge(assembly *build, int64_t i, int64_t j, double weight, double *y)
{
    if (comm_rank() == 0) {
        assembly_add(build, greatest(i, j), least(i, j), -weight);
        assembly_add(build, i, i, weight);
        assembly_add(build, j, j, weight);
    }
    y[i] += weight * (sin((double)i) - sin((double)j));
    y[j] += weight * (sin((double)j) - sin((double)i));
}

/* A definite matrix with two bands, scattered entries and one full row, and y = A sin(i). */
static sparse mixed_matrix(int64_t n, bool scattered, double *y)
{
    uint64_t seed = 500;
    sparse matrix = {n, n};
    SCOPED(assembly) build = assembly_of(&matrix, 1);
    for (int64_t i = 0; i < n; i++) {
        const double reaction = 0.01;
        if (comm_rank() == 0) assembly_add(&build, i, i, reaction);
        y[i] += reaction * sin((double)i);
        const int64_t far = draw(&seed, n), neighbours[] = {i - 1, i - 37, far, n / 3};
        for (int k = 0; k < (scattered ? 4 : 2); k++)
            if (neighbours[k] >= 0 && neighbours[k] != i)
                add_edge(&build, i, neighbours[k], 2 + draw_real(&seed), y);
    }
    assert_true(assembly_exchange(&build) && assembly_finish(&build));
    return matrix;
}

static void assert_product(scaled_matrix *a, const double *expected)
{
    const int64_t margin = vector_margin(a), length = a->tiles * TILE_ROWS + 2 * margin;
    const int64_t first = a->source->own.first;
    SCOPED(buffer) x = buffer_zeroed(length, sizeof(double));
    SCOPED(buffer) y = buffer_zeroed(length, sizeof(double));
    SCOPED(buffer) halt = buffer_zeroed(1, sizeof(int64_t));
    const double *scale = on_host(&a->scale, READ);
    double *in = (double *)on_host(&x, UPDATE) + margin;
    for (int64_t i = 0; i < a->rows; i++) in[i] = sin((double)(first + i)) / scale[i];
    multiply(a, (double *)on_device(&x, READ) + margin, on_device(&y, UPDATE), NULL,
             on_device(&halt, READ));
    const double *out = on_host(&y, READ);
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
        assert_true(scaled_matrix_build(&a, &source, unit_diagonal));
        assert_int_equal(a.bands.offsets.count, 2);
        assert_true(a.jagged.values.count > 0);
        assert_int_equal(comm_sum(a.long_rows.rows.count), 1);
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
        assert_true(scaled_matrix_build(&a, &source, unit_diagonal));
        assert_true(a.groups.values.count > 0 && !a.bands.offsets.count);
        assert_product(&a, expected);
    }
}

typedef struct {
    context context;
    int windows_left;
    record kept;
} interrupting_runner;

static pause_request stop_when_due(context *run, bool may_lag)
{
    return may_lag && ((interrupting_runner *)run)->windows_left-- == 0 ? SAVE_AND_STOP : GO_ON;
}

static void keep_state(context *run, record *saved)
{
    ((interrupting_runner *)run)->kept = *saved;
    *saved = (record){0};
}

TEST(a_stopped_solve_goes_on_along_its_direction)
{
    enum { N = 900 };
    SCOPED_MEMORY double *y = allocate_zeroed(N, sizeof *y);
    SCOPED(sparse) matrix = mixed_matrix(N, false, y);
    double *own = duplicate(y + matrix.own.first, matrix.own.count, sizeof *own);
    SCOPED(buffer) b = buffer_adopt((void *)&own, matrix.own.count, sizeof(double));
    SCOPED(buffer) x = buffer_of(b.count, sizeof(double));
    for (ifcg_variant variant = IFCG1; variant <= CLASSIC_CG; variant++) {
        const ifcg_settings settings = {variant, JACOBI, 1e-10, 1000, .fuse = 10};
        interrupting_runner runner = {{.poll = stop_when_due, .save_state = keep_state}, 4};
        ifcg_report reports[3];
        context *const runs[] = {&(context){0}, &runner.context,
                                 &(context){.restored_state = &runner.kept}};
        for (int i = 0; i < 3; i++) {
            ifcg_solve(&matrix, on_device(&b, READ), NULL, on_device(&x, WRITE), &settings, runs[i],
                       &reports[i]);
            assert_int_equal(take_failure().code, i == 1 ? JOB_STOPPED : JOB_FINISHED);
        }
        assert_int_equal(reports[2].reason, CONVERGED);
        assert_in_range(reports[2].resumed_from, 40, 50);
        assert_in_range(reports[2].iterations, reports[0].iterations - 2,
                        reports[0].iterations + 2);
        assert_int_equal(reports[2].history.count, reports[2].iterations + 1);
        const double *solution = on_host(&x, READ);
        for (int64_t i = 0; i < x.count; i++)
            assert_true(fabs(solution[i] - sin((double)(matrix.own.first + i))) < 1e-6);
        for (int i = 0; i < 3; i++) ifcg_report_free(&reports[i]);
        record_free(&runner.kept);
    }
}

int test_ifcg(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bands_jagged_long_and_ghost_rows_together_are_the_matrix),
        cmocka_unit_test(nodes_with_several_unknowns_are_stored_as_row_groups),
        cmocka_unit_test(a_stopped_solve_goes_on_along_its_direction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
