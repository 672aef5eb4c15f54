#include "unit.h"

#include "fusion/calculation.h"
#include "ranks/comm.h"

/* Of a formula with no operands but `x`. Plans need no data. */
static int count_operators(const char *text, shape sizes, fusion_settings settings)
{
    SCOPED(formula) parsed = {0};
    SCOPED(calculation) own = {0};
    value x = {DENSE, .dense = {FLOAT64, sizes}}, result = {0}, *const values[] = {&result};
    assert_true(formula_parse(&parsed, text));
    FOR_ITEMS(binding, name, &parsed.bindings) name->value = &x;
    assert_true(
        calculation_plan(&own, (calculation_request){&parsed, .settings = settings}, values));
    return own.schedule.operators;
}

TEST(groups_grow_around_products_and_are_cut_where_work_would_repeat)
{
    const shape tall = {2, {1 << 20, 16}};
    for (int ranks = 1; ranks <= 4096; ranks *= 8) {
        const fusion_settings fused = {ranks, .fuses = true}, apart = {ranks};
        assert_int_equal(count_operators("sum(exp(x) * x + 1)", tall, fused), 1);
        assert_int_equal(count_operators("sum(exp(x) * x + 1)", tall, apart), 4);
        assert_int_equal(count_operators("max(abs(x @ x.T), axis=1)", tall, fused), 1);
        assert_int_equal(count_operators("x - mean(x)", tall, fused), 2);
    }
}

static double result_of(const char *text)
{
    SCOPED(formula) parsed = {0};
    SCOPED(calculation) own = {0};
    SCOPED(value) result = {0};
    value *const values[] = {&result};
    const calculation_request request = {&parsed, .settings = {comm_size(), .fuses = true}};
    assert_true(formula_parse(&parsed, text) && calculation_plan(&own, request, values) &&
                calculation_run(&own, &(context){0}, values));
    return real_in(only_element(&result.dense.layout, &result.dense.data, result.dense.type));
}

TEST(precedence_is_pythons)
{
    const struct {
        const char *text;
        double expected;
    } cases[] = {{"2 ** 3 ** 2", 512}, {"-2 ** -2.0", -0.25}, {"7 - 2 - 1", 4},
                 {"-7 // 2 % 3", 2},   {"not 1 == 2", 1},     {"3 > 2 > 1", 1},
                 {"0 & 1 | 1", 1},     {"1 or 0 and 0", 1},   {"a = 3; a /= 2; 2 * a", 3}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_true(result_of(cases[i].text) == cases[i].expected);
}

TEST(strips_and_tasks_take_each_element_once_at_any_length)
{
    uint64_t seed = 1400;
    for (int trial = 0; trial < 40; trial++) {
        const int64_t rows = 1 + draw(&seed, 70), columns = 1 + draw(&seed, trial % 2 ? 9000 : 70),
                      n = rows * columns;
        const phrase text = phrase_of("sum(sum(arange(%ld)[:, None] * %ld + arange(%ld), axis=%d))",
                                      rows, columns, columns, trial % 4 / 2);
        assert_int_equal((int64_t)result_of(text.text), n * (n - 1) / 2);
    }
}

TEST(a_failure_of_syntax_has_its_place)
{
    const char *const texts[] = {"1 +* 2", "a = 1\nb = (a]", "f(x) y", "x[1:2:3:4]"},
                      *const places[] = {"* 2", "]", "y", ":4]"};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        SCOPED(formula) parsed = {0};
        assert_false(formula_parse(&parsed, texts[i]));
        assert_int_equal(take_failure().code, BAD_INPUT);
        assert_string_equal(texts[i] + parsed.fault, places[i]);
    }
}

int test_formula(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_grow_around_products_and_are_cut_where_work_would_repeat),
        cmocka_unit_test(precedence_is_pythons),
        cmocka_unit_test(strips_and_tasks_take_each_element_once_at_any_length),
        cmocka_unit_test(a_failure_of_syntax_has_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
