#include "unit.h"

#include "data/step.h"

#include <math.h>
#include <string.h>

extern const operation poisson_operation, ifcg_operation;

static argument *given(step *of, const char *name)
{
    int index = 0;
    while (strcmp(of->op->keys[index].name, name) != 0) index++;
    of->given[index].set = true;
    return &of->given[index];
}

/* Returns whether it built a preconditioner. */
static bool run_once(step *of)
{
    context run = {0};
    assert_true(step_plan(of));
    step_run(of, &run);
    assert_true(all_ok() && of->values[0]->is_complete);
    return timers_seconds(&run.timers, "preconditioner") > 0;
}

static void assert_all_ones(const step *solve, int64_t n)
{
    dense *x = &solve->values[0]->dense;
    const double *own = on_host(&x->data, READ);
    assert_int_equal(shape_count(x->shape), n);
    for (int64_t i = 0; i < x->data.count; i++) assert_true(fabs(own[i] - 1) < 1e-6);
}

TEST(a_step_that_runs_again_keeps_what_still_fits)
{
    const int64_t held = memory_held();
    step matrix, solve;
    assert_true(step_create(&matrix, &poisson_operation, comm_size()) &&
                step_create(&solve, &ifcg_operation, comm_size()));
    *given(&matrix, "grid") = (argument){.set = true, .axes = 1, .sizes = {30}};
    given(&matrix, "contrast")->real = 5;
    step_add_values(&matrix);
    given(&solve, "matrix")->value = matrix.values[0];
    given(&solve, "fuse")->integer = 10;
    given(&solve, "block_size")->integer = 1;
    given(&solve, "preconditioner")->integer = 3;
    given(&solve, "degree")->integer = 2;
    given(&solve, "tolerance")->real = 1e-10;
    step_add_values(&solve);
    solve.runs_again = true;
    assert_false(step_can_be_planned(&solve));

    run_once(&matrix);
    assert_true(run_once(&solve));
    assert_false(run_once(&solve));
    assert_all_ones(&solve, 30);
    given(&solve, "degree")->integer = 3;
    assert_true(run_once(&solve));

    /* The default of max_iterations follows the new size. */
    given(&matrix, "grid")->sizes[0] = 120;
    run_once(&matrix);
    assert_true(run_once(&solve));
    assert_all_ones(&solve, 120);
    assert_int_equal(solve.arguments[given(&solve, "max_iterations") - solve.given].integer, 1200);
    step_free(&solve);
    step_free(&matrix);
    assert_int_equal(memory_held(), held);
}

int test_step(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_that_runs_again_keeps_what_still_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
