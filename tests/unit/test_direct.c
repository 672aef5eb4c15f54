#include "unit.h"

#include "direct/arena.h"
#include "direct/mapping.h"
#include "gemm/gemm.h"
#include "ordering/weighted_matching.h"

#include <math.h>

enum { SIDE = 7 };

/* The greatest sum of log₂ magnitudes over all ways to give the rows from `row` a free column. */
static double best_by_trial(double (*a)[SIDE], int row, unsigned taken)
{
    double best = row == SIDE ? 0 : -INFINITY;
    for (int j = 0; row < SIDE && j < SIDE; j++)
        if (!(taken >> j & 1) && a[row][j] != 0)
            best = fmax(best, log2(fabs(a[row][j])) + best_by_trial(a, row + 1, taken | 1U << j));
    return best;
}

TEST(the_matching_has_the_greatest_product_and_its_scales_prove_it)
{
    uint64_t seed = 1600;
    int regular = 0, singular = 0;
    for (int trial = 0; trial < 200; trial++) {
        double a[SIDE][SIDE] = {0}, values[SIDE * SIDE], of_rows[SIDE], of_columns[SIDE], sum = 0;
        int32_t starts[SIDE + 1] = {0}, targets[SIDE * SIDE], rows[SIDE], count = 0;
        for (int i = 0; i < SIDE; starts[++i] = count)
            for (int j = 0; j < SIDE; j++) {
                if (draw(&seed, 2)) continue;
                a[i][j] = draw(&seed, 8) ? ldexp(draw_real(&seed), (int)draw(&seed, 80) - 40) : 0;
                targets[count] = j;
                values[count++] = a[i][j];
            }
        for (int i = 0; i < SIDE; i++) a[i][i] *= 1 << DIAGONAL_BITS;
        const double best = best_by_trial(a, 0, 0);
        const bool is_matched =
            match_by_weight(&(graph){SIDE, starts, targets}, values, rows, of_rows, of_columns);
        assert_true(is_matched == (best > -INFINITY));
        *(is_matched ? &regular : &singular) += 1;
        for (int j = 0; is_matched && j < SIDE; j++) {
            sum += log2(fabs(a[rows[j]][j]));
            for (int i = 0; i < SIDE; i++) {
                const double scaled = fabs(a[i][j]) * exp2(of_rows[i] + of_columns[j]);
                assert_true(scaled < 1.01 && (i != rows[j] || scaled > 0.99));
            }
        }
        assert_true(!is_matched || fabs(sum - best) < 0.01);
    }
    assert_true(regular > 20 && singular > 20);
}

TEST(a_front_has_its_childrens_ranks_and_even_subtrees_get_even_shares)
{
    enum { NODES = 40 };
    uint64_t seed = 1601;
    for (int ranks = 1; ranks < 20; ranks++) {
        int32_t parents[NODES];
        double costs[NODES];
        for (int32_t s = 0; s < NODES; s++) {
            parents[s] = s + 1 + (int32_t)draw(&seed, NODES - s);
            costs[s] = 1 + (double)draw(&seed, 1000);
        }
        SCOPED_MEMORY range *groups = map_to_ranks(parents, costs, NODES, ranks);
        for (int32_t s = 0; s < NODES; s++) {
            const range own = groups[s], up = groups[parents[s]];
            assert_true(own.count >= 1 && own.first >= up.first &&
                        own.first + own.count <= up.first + up.count);
        }
    }
    SCOPED_MEMORY range *groups =
        map_to_ranks((int32_t[]){2, 2, 6, 5, 5, 6, 7}, (double[]){1, 1, 1, 1, 1, 1, 1}, 7, 4);
    const range expected[] = {{0, 1}, {1, 1}, {0, 2}, {2, 1}, {3, 1}, {2, 2}, {0, 4}};
    assert_memory_equal(groups, expected, sizeof expected);
}

TEST(an_arena_never_lends_a_word_twice_and_joins_what_comes_back)
{
    enum { HELD = 30, CHUNK = 1 << 14 };
    uint64_t seed = 1602;
    SCOPED(factor_store) store = {0};
    SCOPED(arena) memory = {&store, CHUNK};
    double *firsts[HELD] = {0};
    int64_t sizes[HELD] = {0};
    for (int turn = 0; turn < 2000; turn++) {
        const int64_t k = draw(&seed, HELD);
        arena_give(&memory, firsts[k], sizes[k]);
        sizes[k] = LINE_WORDS * (1 + draw(&seed, 20));
        firsts[k] = arena_take(&memory, sizes[k]);
        for (int other = 0; other < HELD; other++)
            assert_true(other == k || !firsts[other] || firsts[other] + sizes[other] <= firsts[k] ||
                        firsts[k] + sizes[k] <= firsts[other]);
    }
    for (int k = 0; k < HELD; k++) arena_give(&memory, firsts[k], sizes[k]);
    assert_non_null(arena_take(&memory, CHUNK));
    assert_int_equal(memory.chunks.count, 1);
    for (int64_t words = CHUNK; words < 2L * CHUNK; words += 1024)
        arena_give(&memory, arena_take(&memory, words), words);
    assert_int_equal(memory.chunks.count, 2);
}

static buffer small_numbers(int64_t count, uint64_t *seed)
{
    buffer made = buffer_of(count, sizeof(double));
    FOR_ALL(one, (double *)on_host(&made, WRITE), count) *one = (double)(draw(seed, 9) - 4);
    return made;
}

TEST(an_update_reaches_each_target_from_its_diagonal_on)
{
    enum { STRIDE = 200, TARGET_ROWS = 48, DEPTH = 37, COLUMNS = 150 };
    uint64_t seed = 1603;
    SCOPED(buffer) a = small_numbers((int64_t)DEPTH * STRIDE, &seed);
    SCOPED(buffer) c = small_numbers(2L * TARGET_ROWS * STRIDE, &seed);
    SCOPED(buffer) before = buffer_copy(&c);
    SCOPED(gemm_kernel) kernel = {0};
    double *first = on_device(&c, UPDATE);
    const gemm_target targets[] = {
        {first, STRIDE, 41, .first_row = 0, .from = 0, .diagonal = -TARGET_ROWS},
        {first + (int64_t)TARGET_ROWS * STRIDE, STRIDE, 30, 55, 2L * GEMM_ALIGNMENT, 55}};
    const double *operand = on_device(&a, READ);
    gemm_subtract(&kernel,
                  &(gemm_update){COLUMNS, DEPTH, operand, operand + 3, STRIDE, STRIDE, targets, 2});
    const double *x = on_host(&a, READ), *old = on_host(&before, READ), *now = on_host(&c, READ);
    for (int64_t at = 0; at < c.count; at++) {
        const gemm_target *one = &targets[at / STRIDE / TARGET_ROWS];
        const int64_t i = at / STRIDE % TARGET_ROWS, j = one->from + at % STRIDE;
        double expected = old[at];
        for (int64_t k = 0; k < DEPTH && i < one->rows && j < COLUMNS; k++)
            expected -= x[k * STRIDE + one->first_row + i] * x[k * STRIDE + 3 + j];
        assert_true(now[at] == expected || (j < one->diagonal + i && now[at] == old[at]));
    }
}

int test_direct(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_matching_has_the_greatest_product_and_its_scales_prove_it),
        cmocka_unit_test(a_front_has_its_childrens_ranks_and_even_subtrees_get_even_shares),
        cmocka_unit_test(an_arena_never_lends_a_word_twice_and_joins_what_comes_back),
        cmocka_unit_test(an_update_reaches_each_target_from_its_diagonal_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
