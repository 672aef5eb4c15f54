#include "unit.h"

#include "core/scan.h"
#include "core/sort.h"
#include "core/spares.h"
#include "core/sum.h"
#include "core/timers.h"
#include "sparse/lanes.h"

#include <string.h>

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

/* Around a run, a chunk and a tile's share. */
static const int64_t LENGTHS[] = {0, 1, 31, 32, 1984, 1985, 2177, 31743, 100003};

TEST(running_totals_are_those_of_a_plain_loop)
{
    uint64_t seed = 10;
    for (int trial = 0; trial < 2 * COUNT_OF(LENGTHS); trial++) {
        const bool is_wide = trial % 2;
        SCOPED(buffer) counts = buffer_of(LENGTHS[trial / 2], is_wide ? 8 : 4);
        SCOPED_MEMORY int64_t *expected = allocate(counts.count, sizeof *expected);
        void *given = on_host(&counts, WRITE);
        int64_t total = 0;
        for (int64_t i = 0; i < counts.count; i++) {
            const int64_t count = draw(&seed, is_wide ? 1L << 40 : 100);
            if (is_wide)
                ((int64_t *)given)[i] = count;
            else
                ((int32_t *)given)[i] = (int32_t)count;
            expected[i] = total += count;
        }
        assert_int_equal(running_totals(&counts), total);
        const void *found = on_host(&counts, READ);
        for (int64_t i = 0; i < counts.count; i++)
            assert_int_equal(is_wide ? ((int64_t *)found)[i] : ((int32_t *)found)[i], expected[i]);
    }
}

TEST(the_sort_keeps_payloads_with_their_keys_and_equal_keys_in_order)
{
    static const int widths[] = {1, 9, 64};
    for (int trial = 0; trial < COUNT_OF(widths) * COUNT_OF(LENGTHS); trial++) {
        const int bits = widths[trial % COUNT_OF(widths)];
        SCOPED(buffer) keys =
            buffer_of(LENGTHS[trial / COUNT_OF(widths)] / (1 + bits / 16), sizeof(uint64_t));
        SCOPED(buffer) payloads = buffer_of(keys.count, sizeof(uint64_t));
        uint64_t *key = on_host(&keys, WRITE), *origin = on_host(&payloads, WRITE);
        for (int64_t i = 0; i < keys.count; i++)
            key[i] = random_bits(trial, origin[i] = i) >> (64 - bits);
        sort_by_key(&keys, &payloads, bits);
        key = on_host(&keys, READ);
        origin = on_host(&payloads, READ);
        for (int64_t i = 0; i < keys.count; i++) {
            assert_true((int64_t)origin[i] < keys.count);
            assert_int_equal(key[i], random_bits(trial, origin[i]) >> (64 - bits));
            assert_true(!i || key[i - 1] < key[i] ||
                        (key[i - 1] == key[i] && origin[i - 1] < origin[i]));
        }
    }
}

TEST(tiles_sums_are_added_side_by_side)
{
    for (int count = 1; count <= MOST_SUMS; count++) {
        const int64_t tiles = LENGTHS[2L * count - 2];
        SCOPED(buffer) partial = buffer_of(tiles * count, sizeof(double));
        double *given = on_host(&partial, WRITE), expected[MOST_SUMS] = {0}, totals[MOST_SUMS];
        for (int64_t i = 0; i < partial.count; i++) expected[i % count] += given[i] = (double)i / 4;
        sum_tiles(on_device(&partial, READ), tiles, count, totals);
        assert_memory_equal(totals, expected, count * sizeof *totals);
    }
}

TEST(an_engine_can_enter_its_own_phase_and_go_back)
{
    timers clock = {0};
    char same_name[] = "outer";
    assert_null(timers_enter(&clock, "outer"));
    const char *before = timers_enter(&clock, "inner");
    for (const double start = wall_seconds(); wall_seconds() < start + 1e-3;) continue;
    assert_string_equal(timers_enter(&clock, before), "inner");
    timers_enter(&clock, same_name);
    timers_stop(&clock);
    assert_int_equal(clock.count, 2);
    assert_true(timers_seconds(&clock, "inner") >= 1e-3 && timers_seconds(&clock, "never") == 0);
}

static int blocks_freed;
static void count_as_freed(void *memory) { blocks_freed += memory != NULL; }

TEST(spares_are_reused_by_size_and_stay_near_the_peak)
{
    const size_t unit = 1 << 20;
    char places[2];
    spares kept = {count_as_freed};
    spares_keep(&kept, true);
    assert_null(spares_take(&kept, 4 * unit, 0, 4 * unit));
    spares_give(&kept, &places[0], 4 * unit);
    spares_give(&kept, &places[1], 3 * unit);
    assert_null(spares_take(&kept, 2 * unit, unit / 2, 0));
    assert_int_equal(blocks_freed, 0);
    assert_null(spares_take(&kept, 5 * unit, 0, 2 * unit));
    assert_int_equal(blocks_freed, 1);
    assert_ptr_equal(spares_take(&kept, 3 * unit - 1, 1, 0), &places[1]);
    spares_give(&kept, &places[1], 3 * unit);
    spares_keep(&kept, false);
    spares_give(&kept, &places[0], 4 * unit);
    assert_int_equal(blocks_freed, 3);
}

static inline void go_to_start(int64_t *at) { at[0] = 0; }

/* LLVM 19 drops that store, unless the build keeps its OpenMP pass until after inlining. */
TEST(a_kernels_callee_may_store_to_its_callers_array)
{
    SCOPED(buffer) results = buffer_of(3, sizeof(int64_t));
    int64_t *left = on_device(&results, WRITE);
    const int64_t size = 2 * results.count, first = size - 1;
    FOR_TILES(tile, 1) {
        FOR_COLLIDING_LANES(lane, 1) {
            int64_t at[2] = {first, size};
            for (int k = 0; k < 3; k++, go_to_start(at)) left[k] = size - at[0];
        }
    }
    assert_memory_equal(on_host(&results, READ), ((int64_t[]){1, 6, 6}), 3 * sizeof *left);
}

int test_core(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(after_a_refused_allocation_no_kernel_runs),
        cmocka_unit_test(a_buffer_follows_whichever_side_wrote_last),
        cmocka_unit_test(lane_loops_visit_each_step_and_lane_once),
        cmocka_unit_test(running_totals_are_those_of_a_plain_loop),
        cmocka_unit_test(the_sort_keeps_payloads_with_their_keys_and_equal_keys_in_order),
        cmocka_unit_test(spares_are_reused_by_size_and_stay_near_the_peak),
        cmocka_unit_test(a_kernels_callee_may_store_to_its_callers_array),
        cmocka_unit_test(tiles_sums_are_added_side_by_side),
        cmocka_unit_test(an_engine_can_enter_its_own_phase_and_go_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
