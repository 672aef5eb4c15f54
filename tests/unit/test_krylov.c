#include "unit.h"

#include "data/record.h"
#include "krylov/solve.h"
#include "matrices.h"

#include <math.h>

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
    double *own = duplicate(y + matrix.by_rows.own.first, matrix.by_rows.own.count, sizeof *own);
    SCOPED(buffer) b = buffer_adopt((void *)&own, matrix.by_rows.own.count, sizeof(double));
    SCOPED(buffer) x = buffer_of(b.count, sizeof(double));
    SCOPED(krylov_system) system = {&matrix};
    const system_settings wanted = {.columns = 1, .preconditioner = {JACOBI, .near_null = {1, 1}}};
    assert_true(prepare_system(&system, &wanted, &(timers){0}));
    for (krylov_method variant = IFCG1; variant <= CLASSIC_CG; variant++) {
        const krylov_settings settings = {variant, 1e-10, 1000, .fuse = 10};
        interrupting_runner runner = {{.poll = stop_when_due, .save_state = keep_state}, 4};
        krylov_report reports[3];
        context *const runs[] = {&(context){0}, &runner.context,
                                 &(context){.restored_state = &runner.kept}};
        for (int i = 0; i < 3; i++) {
            krylov_solve(&system,
                         (krylov_sides){on_device(&b, READ), NULL, on_device(&x, WRITE), 1},
                         &settings, runs[i], &reports[i]);
            assert_int_equal(take_failure().code, i == 1 ? JOB_STOPPED : JOB_FINISHED);
        }
        assert_int_equal(reports[2].reason, CONVERGED);
        assert_in_range(reports[2].resumed_from, 40, 50);
        assert_in_range(reports[2].iterations, reports[0].iterations - 2,
                        reports[0].iterations + 2);
        assert_int_equal(reports[2].history.count, reports[2].iterations + 1);
        const double *solution = on_host(&x, READ);
        for (int64_t i = 0; i < x.count; i++)
            assert_true(fabs(solution[i] - sin((double)(matrix.by_rows.own.first + i))) < 1e-6);
        for (int i = 0; i < 3; i++) krylov_report_free(&reports[i]);
        record_free(&runner.kept);
    }
}

TEST(a_preconditioner_treats_several_vectors_as_it_does_each)
{
    enum { N = 900 };
    SCOPED_MEMORY double *y = allocate_zeroed(N, sizeof *y);
    SCOPED(sparse) matrix = mixed_matrix(N, true, y);
    SCOPED(scaled_matrix) a;
    assert_true(scaled_matrix_build(&a, &matrix,
                                    (scaling_options){.unit_diagonal = true, .most_vectors = 2}));
    for (preconditioner_kind kind = BLOCK_JACOBI; kind <= AMG; kind++) {
        SCOPED(preconditioner) m;
        SCOPED(buffer) storage = {0};
        preconditioner_build(&m, &a,
                             &(preconditioner_settings){kind, .degree = 4, .near_null = {1, 1}});
        const vector_block all = tiled_vectors(&a.tiled, 5, &storage);
        const int64_t rows = a.rows, stride = all.stride;
        double *x = all.first;
        FOR_EACH(i, rows) x[i] = 1, x[stride + i] = (double)(i % 5);
        preconditioner_apply(&m, &a, (vector_block){x, 2, stride},
                             (vector_block){vector_at(all, 2), 2, stride}, NULL);
        preconditioner_apply(&m, &a, one_vector(vector_at(all, 1)), one_vector(vector_at(all, 4)),
                             NULL);
        const double *found = (double *)on_host(&storage, READ) + vector_margin(&a.tiled);
        assert_memory_equal(found + 3 * stride, found + 4 * stride, rows * sizeof *found);
        assert_memory_not_equal(found + 2 * stride, found + 3 * stride, rows * sizeof *found);
    }
}

int test_krylov(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stopped_solve_goes_on_along_its_direction),
        cmocka_unit_test(a_preconditioner_treats_several_vectors_as_it_does_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
