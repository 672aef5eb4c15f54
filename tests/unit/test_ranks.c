#include "unit.h"

#include "ranks/delivery.h"
#include "ranks/halo.h"

TEST(partitions_cover_every_index_once)
{
    uint64_t seed = 20 + 1000UL * comm_rank();
    for (int64_t trial = 0; trial < 60; trial++) {
        SCOPED(partition) made =
            trial % 2 ? partition_of_counts(draw(&seed, 3)) : even_partition(trial / 2);
        SCOPED(partition) copy = partition_copy(&made);
        int64_t next = 0;
        for (int rank = 0; rank < comm_size(); rank++) {
            const range share = partition_range(&copy, rank);
            assert_int_equal(share.first, next);
            if (rank == comm_rank()) assert_memory_equal(&share, &made.own, sizeof share);
            for (; next < share.first + share.count; next++)
                assert_int_equal(partition_owner(&copy, next), rank);
        }
        assert_int_equal(next, made.total);
    }
}

TEST(a_halo_carries_any_number_of_vectors_up_to_its_most)
{
    enum { MOST = 3 };
    SCOPED(partition) owners = partition_of_counts(comm_rank() == 1 ? 0 : 4 + comm_rank());
    const range own = owners.own;
    SCOPED(list) ghosts = {0};
    for (int64_t i = comm_rank() % 2; i < owners.total; i += 2)
        if (partition_owner(&owners, i) != comm_rank()) LIST_APPEND(&ghosts, int64_t, i);
    SCOPED(halo) border;
    assert_true(halo_build(&border, ghosts.items, ghosts.count, &owners, MOST));
    SCOPED(buffer) x = buffer_of(MOST * own.count, sizeof(double));
    double *given = on_host(&x, WRITE);
    for (int64_t j = 0; j < MOST; j++)
        for (int64_t i = 0; i < own.count; i++)
            given[j * own.count + i] = (double)(10 * (own.first + i) + j);
    for (int64_t turn = 0; turn < 5; turn++) {
        const int64_t width = 1 + turn % MOST;
        halo_begin(&border, (vector_block){on_device(&x, READ), width, own.count}, NULL);
        halo_end(&border);
        const double *arrived = on_host(&border.incoming, READ);
        for (int64_t i = 0; i < ghosts.count * width; i++)
            assert_int_equal(arrived[i], 10 * ((int64_t *)ghosts.items)[i / width] + i % width);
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
    const partition owners = even_partition(TOTAL);
    SCOPED_MEMORY int64_t *arrived =
        deliver_to_owners(items, TOTAL, sizeof *items, &owners, &count);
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

int test_ranks(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(partitions_cover_every_index_once),
        cmocka_unit_test(a_halo_carries_any_number_of_vectors_up_to_its_most),
        cmocka_unit_test(items_reach_their_owners_in_order),
        cmocka_unit_test(one_ranks_failure_becomes_everyones),
        cmocka_unit_test(reductions_in_flight_may_end_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
