#include "unit.h"

#include "sketch/grid_tables.h"
#include "sketch/traffic.h"

TEST(a_catalog_numbers_each_string_once)
{
    SCOPED(catalog) all = {0};
    for (int round = 0; round < 2; round++)
        for (int64_t k = 0; k < 500; k++) {
            assert_int_equal(NUMBER_OF(&all, k), 2 * k);
            assert_int_equal(NUMBER_OF(&all, k, 0), 2 * k + 1);
        }
}

TEST(a_table_keeps_only_the_axes_along_which_it_varies)
{
    SCOPED(rank_grid) grid;
    rank_grid_open(&grid, (shape){3, {3, 2, 4}}, 1e9);
    table_id first = 0;
    for (unsigned axes = 5; axes < 16; axes += 2) {
        if ((axes & 5) != 5) continue;
        const grid_table made = draft_table(&grid, axes);
        FOR_POINTS(point, &grid, axes)
            *place_in_table(&made, point) = 10 * point.at[0] + point.at[2];
        const table_id filed = file_table(&grid, made);
        if (!first) first = filed;
        assert_int_equal(filed, first);
    }
    assert_int_equal(axes_of(&grid, first), 5);
    for (int rank = 0; rank < 24; rank++) {
        assert_int_equal(rank_of_point(&grid, point_of_rank(&grid, rank)), rank);
        assert_int_equal(look_up(&grid, first, point_of_rank(&grid, rank)),
                         rank / 8 * 10 + rank % 4);
    }
    assert_int_equal(file_table(&grid, draft_table(&grid, 7)), ON_NO_RANK);
}

TEST(a_binomial_tree_reaches_each_member_once)
{
    for (int64_t members = 1; members < 40; members++) {
        int64_t reached = 1;
        for (int64_t member = 0; member < members; member++)
            for (int64_t step = 1; step < reach_of_member(member, members); step *= 2, reached++)
                assert_int_equal(parent_of_member(member + step), member);
        assert_int_equal(reached, members);
    }
}

TEST(a_rank_that_works_alone_meets_no_other)
{
    const int ranks = comm_size();
    comm_work_alone(true);
    assert_true(comm_size() == 1 && comm_rank() == 0 && comm_sum_before(5) == 0);
    comm_work_alone(false);
    assert_int_equal(comm_sum(1), ranks);
}

int test_sketch(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_catalog_numbers_each_string_once),
        cmocka_unit_test(a_table_keeps_only_the_axes_along_which_it_varies),
        cmocka_unit_test(a_binomial_tree_reaches_each_member_once),
        cmocka_unit_test(a_rank_that_works_alone_meets_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
