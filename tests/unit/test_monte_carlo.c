#include "unit.h"

#include "monte_carlo/averages.h"
#include "monte_carlo/moves.h"
#include "ranks/comm.h"

#include <math.h>

TEST(every_particle_stays_in_its_cells_slot_as_the_cells_grow)
{
    for (search way = ALL_PAIRS; way <= MICROCELLS; way++) {
        SCOPED(chain_set) chains =
            chain_set_of((fluid_model){6.5, 1.5, 3, 3, 0, 0, 1500, comm_size(), 1, way});
        place_particles(&chains, NULL, true);
        const int64_t first_room = chains.room;
        make_moves(&chains, 1500, 0);
        const chain_state *own = on_host(&chains.states, READ);
        const fluid in = {on_host(&chains.positions, READ), on_host(&chains.slot_of, READ),
                          on_host(&chains.counts, READ), on_host(&chains.cells, READ)};
        assert_true(all_ok() && own->done == 1500 && own->count > first_room);
        int64_t listed = 0;
        FOR_ALL(count, in.counts, cell_count(&chains.grid)) listed += *count;
        assert_int_equal(listed, own->count);
        for (int32_t number = 0; number < own->count; number++) {
            const int64_t cell = cell_of(&chains.grid, in.positions[number]);
            const uint32_t *slot = words_of_cell(&chains.grid, in, cell) + in.slot_of[number];
            assert_true(in.slot_of[number] < in.counts[cell]);
            assert_int_equal(slot[NUMBER_WORD * chains.grid.slots], number);
            for (int axis = 0; axis < 3; axis++)
                assert_int_equal(slot[axis * chains.grid.slots], in.positions[number].at[axis]);
        }
    }
}

TEST(errors_come_from_the_chains_or_from_one_chains_blocks)
{
    chain_state states[2] = {0};
    for (int block = 0; block < BLOCKS; block++)
        for (int chain = 0; chain < 2; chain++)
            states[chain].sums[block][0] = 5 * (10 + 4 * chain + (block % 2 ? 3 : -3));
    const average one = average_of(&(fluid_model){.moves = 5L * BLOCKS, 1}, states, 0),
                  both = average_of(&(fluid_model){.moves = 5L * BLOCKS, 2}, states, 0);
    assert_true(one.mean == 10 && fabs(one.error - 1) < 1e-12);
    assert_true(both.mean == 12 && fabs(both.error - 2) < 1e-12 &&
                fabs(both.disagreement - 8) < 1e-12);
}

int test_monte_carlo(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_particle_stays_in_its_cells_slot_as_the_cells_grow),
        cmocka_unit_test(errors_come_from_the_chains_or_from_one_chains_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
