#include "unit.h"

#include "../../app/signature.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    deck written;
    plan job;
} planned_deck;

static void planned_deck_free(planned_deck *of)
{
    plan_free(&of->job);
    deck_free(&of->written);
}

static const char DECK[] = "output: out.h5\n"
                           "steps:\n"
                           "- {name: A, op: poisson, grid: [100, 100]}\n"
                           "- {name: b, op: random, shape: [10000]}\n"
                           "- {name: x, op: ifcg, matrix: A, rhs: b}\n"
                           "- {name: h, op: compress, field: x.history, relative_error: 0.1}\n"
                           "- {name: y, op: reshape, array: x, shape: [10000]}\n"
                           "- {name: e, op: compare, reference: b, value: y}\n";

static bool plan_deck(planned_deck *made, int ranks, const char *override)
{
    const int file = memfd_create("deck", 0);
    assert_int_equal(write(file, DECK, strlen(DECK)), strlen(DECK));
    *made = (planned_deck){0};
    deck_load(&made->written, phrase_of("/proc/self/fd/%d", file).text, (char **)&override,
              override != NULL);
    close(file);
    if (failed() || !plan_job(&made->job, &made->written) || !plan_steps(&made->job, ranks))
        return false;
    sign_steps(&made->job);
    return true;
}

TEST(a_value_lives_until_its_last_use_and_counts_until_then)
{
    SCOPED(planned_deck) planned;
    assert_true(plan_deck(&planned, 4, NULL));
    const planned_step *steps = planned.job.top.steps;
    const int last_uses[] = {2, 5, 4, 3, 5};
    for (int i = 0; i < COUNT_OF(last_uses); i++)
        assert_int_equal(steps[i].uses[0].last_use, last_uses[i]);
    assert_int_equal(steps[2].uses[1].last_use, 3);
    assert_int_equal(steps[4].value_bytes, 3 * 8 * 10000 / 4);
    assert_int_equal(steps[5].value_bytes, 2 * 8 * 10000 / 4);
}

TEST(shapes_flow_forward_and_a_step_waits_for_one_that_is_unknown)
{
    SCOPED(planned_deck) planned;
    assert_true(plan_deck(&planned, 1, NULL));
    const planned_step *steps = planned.job.top.steps;
    assert_string_equal(value_text(steps[2].step.values[0]).text, "dense float64 100 x 100");
    assert_string_equal(value_text(steps[3].step.values[0]).text,
                        "hierarchy, sized when it is made");
    assert_true(!steps[3].is_planned && steps[4].is_planned);
}

TEST(a_fault_is_placed_at_its_key)
{
    static const char *const cases[][2] = {
        {"b.shape=[7]", ":5:34: step 'x': 'b' has 7 elements"},
        {"x.rhs=y", "override 'x.rhs=y': step 'x': rhs names 'y', which is no earlier step"},
        {"y.array=h", "array must be a dense value, but 'h' is hierarchy"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(planned_deck) planned;
        assert_false(plan_deck(&planned, 1, cases[i][0]));
        assert_non_null(strstr(take_failure().message, cases[i][1]));
    }
}

static signature_match match_solve(const char *stored, const char *override)
{
    SCOPED(planned_deck) planned;
    assert_true(plan_deck(&planned, 1, override));
    return match_signature(&planned.job, stored);
}

static void drop_line(char *text, const char *line)
{
    char *at = strstr(text, line);
    memmove(at, at + strlen(line), strlen(at + strlen(line)) + 1);
}

TEST(signatures_are_matched_by_name)
{
    SCOPED(planned_deck) planned;
    assert_true(plan_deck(&planned, 1, NULL));
    SCOPED(list) text = signature_text(&planned.job.top.steps[2], true);
    assert_int_equal(match_solve(text.items, "x.degree=5").verdict, OTHER_STEP);
    assert_int_equal(match_solve(text.items, "b.seed=1").verdict, OTHER_STEPS_BEFORE);
    assert_int_not_equal(match_solve(text.items, "x.fuse=3").other_limits, 0);

    drop_line(text.items, "degree: 4\n");
    drop_line(text.items, "fuse: 20\n");
    const signature_match older = match_solve(text.items, "x.degree=4");
    assert_true(older.verdict == SAME_STEP && !older.other_limits);
    assert_int_equal(match_solve(text.items, "x.degree=5").verdict, OTHER_STEP);
    assert_int_equal(match_solve(text.items, "x.block_rows=9").verdict, OTHER_STEP);
    assert_int_not_equal(match_solve(text.items, "x.fuse=3").other_limits, 0);
}

int test_planner(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_lives_until_its_last_use_and_counts_until_then),
        cmocka_unit_test(shapes_flow_forward_and_a_step_waits_for_one_that_is_unknown),
        cmocka_unit_test(a_fault_is_placed_at_its_key),
        cmocka_unit_test(signatures_are_matched_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
