#include "unit.h"

#include "core/memory.h"
#include "core/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void assert_reads_as(const char *text, double expected)
{
    double value = 0;
    assert_ptr_equal(scan_real(text, &value), text + strlen(text));
    assert_memory_equal(&value, &expected, sizeof value);
}

TEST(reals_round_as_strtod_rounds_them)
{
    uint64_t seed = 1;
    for (int i = 0; i < 50000; i++) {
        char text[64];
        const int digits = (int)draw(&seed, 22), exponent = (int)draw(&seed, 80) - 40;
        const int length = snprintf(text, sizeof text, "%.*f", digits, 10 * draw_real(&seed));
        snprintf(text + length, sizeof text - length, "e%d", i % 2 ? exponent : 7 * exponent);
        assert_reads_as(text, strtod(text, NULL));
    }
}

TEST(ties_between_two_doubles_go_to_the_even_one)
{
    assert_reads_as("9007199254740993", 9007199254740992.0);
    assert_reads_as("9007199254740995", 9007199254740996.0);
    assert_reads_as("9007199254740993.001", 9007199254740994.0);
    assert_reads_as("4.9e-324", 0x1p-1074);
}

TEST(fortran_spellings_are_numbers)
{
    assert_reads_as("+4.", 4);
    assert_reads_as("-.15D+01", -1.5);
    assert_reads_as("0.25-100", 0.25e-100);
    assert_reads_as("0.000000000000000000000000125d3", 1.25e-22);
    assert_reads_as("-0", -0.0);
}

TEST(what_is_no_number_is_not_taken)
{
    double value = 0;
    const char *const refused[] = {"", ".", "-", "e5", "1e999", "x"};
    for (int i = 0; i < COUNT_OF(refused); i++) assert_null(scan_real(refused[i], &value));
    assert_string_equal(scan_real("1,5", &value), ",5");
    assert_string_equal(scan_real("1.5-2", &value), "-2");
    assert_string_equal(scan_real("1e+", &value), "e+");
}

TEST(whole_numbers_are_exact_or_refused)
{
    int64_t value = 0;
    assert_non_null(scan_integer("9223372036854775807", &value));
    assert_int_equal(value, INT64_MAX);
    assert_non_null(scan_integer("-2.5e3", &value));
    assert_int_equal(value, -2500);
    assert_null(scan_integer("9223372036854775808", &value));
    assert_null(scan_integer("18446744073709551617", &value));
    assert_null(scan_integer("2.5", &value));
}

TEST(only_a_near_word_is_suggested)
{
    suggestion near = {.word = "ifgc"}, far = {.word = "gmres"};
    const char *const names[] = {"read", "ifcg"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        suggestion_consider(&near, names[i]);
        suggestion_consider(&far, names[i]);
    }
    assert_string_equal(suggestion_text(&near).text, "did you mean 'ifcg'?");
    assert_string_equal(suggestion_text(&far).text, "choose from read, ifcg");
}

TEST(a_full_phrase_ends_in_an_ellipsis)
{
    phrase text = {0};
    for (int i = 0; i < 200; i++) phrase_list(&text, "word");
    assert_string_equal(text.text + sizeof text.text - 4, "...");
}

int test_text(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reals_round_as_strtod_rounds_them),
        cmocka_unit_test(ties_between_two_doubles_go_to_the_even_one),
        cmocka_unit_test(fortran_spellings_are_numbers),
        cmocka_unit_test(what_is_no_number_is_not_taken),
        cmocka_unit_test(whole_numbers_are_exact_or_refused),
        cmocka_unit_test(only_a_near_word_is_suggested),
        cmocka_unit_test(a_full_phrase_ends_in_an_ellipsis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
