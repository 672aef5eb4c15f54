#include "unit.h"

#include "core/buffer.h"
#include "ranks/comm.h"
#include "sparse/product.h"

#include <string.h>

TEST(shares_cover_every_index_once)
{
    for (int64_t total = 0; total < 40; total++) {
        int64_t next = 0;
        for (int rank = 0; rank < comm_size(); rank++) {
            const range share = share_of(total, rank, comm_size());
            assert_int_equal(share.first, next);
            assert_in_range(share.count, total / comm_size(), total / comm_size() + 1);
            for (; next < share.first + share.count; next++)
                assert_int_equal(owner_of(next, total), rank);
        }
        assert_int_equal(next, total);
    }
}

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

TEST(items_reach_their_owners_in_order)
{
    enum { TOTAL = 13 };
    int64_t items[TOTAL][2], count = 0;
    for (int i = 0; i < TOTAL; i++) {
        items[i][0] = TOTAL - 1 - i;
        items[i][1] = comm_rank();
    }
    SCOPED_MEMORY int64_t *arrived = deliver_to_owners(items, TOTAL, sizeof *items, TOTAL, &count);
    const range own = own_share(TOTAL);
    assert_int_equal(count, own.count * comm_size());
    for (int64_t i = 0; i < count; i++) {
        assert_int_equal(arrived[2 * i], own.first + own.count - 1 - i % own.count);
        assert_int_equal(arrived[2 * i + 1], i / own.count);
    }
}

TEST(one_ranks_failure_becomes_everyones)
{
    if (comm_rank() == comm_size() - 1) {
        fail(BAD_INPUT, "the first");
        fail(STEP_FAILED, "the second");
        locate_failure("line %d", 7);
    }
    assert_false(all_ok());
    const failure shared = take_failure();
    assert_int_equal(shared.code, BAD_INPUT);
    assert_string_equal(shared.message, "line 7: the first");
    assert_true(all_ok());
}

TEST(after_a_refused_allocation_no_kernel_runs)
{
    SCOPED(buffer) cell = buffer_zeroed(1, sizeof(int64_t));
    int64_t *there = on_device(&cell, UPDATE);
    assert_null(allocate(INT64_MAX, 8));
    FOR_EACH(i, 1) there[i] = 1;
    assert_non_null(strstr(take_failure().message, "out of memory"));
    assert_int_equal(*(int64_t *)on_host(&cell, READ), 0);
}

TEST(a_buffer_follows_whichever_side_wrote_last)
{
    enum { COUNT = 1000 };
    SCOPED(buffer) data = buffer_of(COUNT, sizeof(int64_t));
    int64_t *here = on_host(&data, WRITE);
    for (int i = 0; i < COUNT; i++) here[i] = i;
    int64_t *there = on_device(&data, UPDATE);
    assert_true(device_is_host() == (here == there));
    FOR_EACH(i, COUNT) there[i] *= 2;
    SCOPED(buffer) copy = buffer_copy(&data);
    ((int64_t *)on_host(&data, UPDATE))[5] += 1;
    there = on_device(&data, UPDATE);
    FOR_EACH(i, COUNT) there[i] *= 3;
    assert_int_equal(((int64_t *)on_host(&data, READ))[5], 33);
    assert_int_equal(((int64_t *)on_host(&copy, READ))[COUNT - 1], 2 * (COUNT - 1));
}

TEST(lane_loops_visit_each_step_and_lane_once)
{
    enum { TILES = 3, STEPS = 4 };
    int64_t *bounds = duplicate((int64_t[]){0, 200, 350, 353, 354}, STEPS + 1, sizeof *bounds);
    SCOPED(buffer) jagged = buffer_adopt((void *)&bounds, STEPS + 1, sizeof(int64_t));
    SCOPED(buffer) results = buffer_of(2 * (int64_t)TILES, sizeof(double));
    const int64_t *starts = on_device(&jagged, READ);
    double *sums = on_device(&results, WRITE);
    FOR_TILES(tile, TILES) {
        double terms[2][TILE_LANES];
        FOR_LANES(lane, TILE_LANES) terms[0][lane] = terms[1][lane] = 0;
        FOR_STEPS_AND_LANES(k, STEPS, lane, TILE_LANES) terms[0][lane] += (double)(tile + k * lane);
        FOR_JAGGED_LANES(k, STEPS, lane, starts) terms[1][lane] += (double)(starts[k] + lane);
        tile_sums(terms, 2, sums + 2 * tile);
    }
    const double *got = on_host(&results, READ);
    for (int64_t tile = 0; tile < TILES; tile++) {
        assert_int_equal(got[2 * tile], (STEPS * tile + 3 * (TILE_LANES - 1L)) * TILE_LANES);
        assert_int_equal(got[2 * tile + 1], 354 * 353 / 2);
    }
}

TEST(reductions_in_flight_may_end_in_any_order)
{
    double ones = 1, ranks[2] = {comm_rank(), -comm_rank()};
    reduction first, second;
    reduction_begin(&first, &ones, 1);
    reduction_begin(&second, ranks, 2);
    reductions_advance();
    reduction_end(&first);
    reductions_advance();
    reduction_end(&second);
    assert_int_equal(ones, comm_size());
    assert_int_equal(-ranks[1], comm_size() * (comm_size() - 1) / 2);
}

int test_core(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_cover_every_index_once),
        cmocka_unit_test(the_way_back_takes_each_tile_once_within_its_run_and_starts_near_its_end),
        cmocka_unit_test(items_reach_their_owners_in_order),
        cmocka_unit_test(one_ranks_failure_becomes_everyones),
        cmocka_unit_test(after_a_refused_allocation_no_kernel_runs),
        cmocka_unit_test(a_buffer_follows_whichever_side_wrote_last),
        cmocka_unit_test(lane_loops_visit_each_step_and_lane_once),
        cmocka_unit_test(reductions_in_flight_may_end_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
