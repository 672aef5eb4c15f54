#include "unit.h"

#include "data/assembly.h"
#include "data/dense.h"
#include "data/table.h"

#include <math.h>

static shape random_shape(uint64_t *seed)
{
    shape made = {1 + draw(seed, MOST_AXES)};
    for (int axis = 0; axis < made.axes; axis++) made.sizes[axis] = 1 + draw(seed, 6);
    return made;
}

/* Cuts a box at random, and deals the parts to random ranks. */
static void cut_and_deal(layout *into, box whole, int cuts, uint64_t *seed)
{
    if (!cuts) {
        layout_add(into, whole, (int)draw(seed, comm_size()));
        return;
    }
    const int64_t axis = draw(seed, MOST_AXES), at = draw(seed, whole.sizes[axis] + 1);
    box first = whole, second = whole;
    first.sizes[axis] = at;
    second.start[axis] += at;
    second.sizes[axis] -= at;
    cut_and_deal(into, first, cuts - 1, seed);
    cut_and_deal(into, second, cuts - 1, seed);
}

/* The flat index of each element that this rank holds, in its order in memory. */
static int64_t *flat_indices(const layout *of, shape whole)
{
    int64_t *indices = allocate(layout_count(of, comm_rank()), sizeof *indices), *next = indices;
    const placed_box *boxes = of->boxes.items;
    for (int64_t b = 0; b < of->boxes.count; b++) {
        const box part = boxes[b].box;
        for (int64_t i = 0; boxes[b].rank == comm_rank() && i < box_count(part); i++) {
            int64_t rest = i, stride = 1, index = 0;
            for (int64_t axis = whole.axes - 1; axis >= 0; axis--) {
                index += (part.start[axis] + rest % part.sizes[axis]) * stride;
                rest /= part.sizes[axis];
                stride *= whole.sizes[axis];
            }
            *next++ = index;
        }
    }
    return indices;
}

TEST(the_flat_layout_holds_each_ranks_range_in_order)
{
    uint64_t seed = 100;
    for (int trial = 0; trial < 200; trial++) {
        const shape whole = random_shape(&seed);
        SCOPED(layout) flat = flat_layout(whole);
        SCOPED_MEMORY int64_t *indices = flat_indices(&flat, whole);
        const range own = own_share(shape_count(whole));
        assert_int_equal(layout_count(&flat, comm_rank()), own.count);
        for (int64_t i = 0; i < own.count; i++) assert_int_equal(indices[i], own.first + i);
    }
}

TEST(any_layout_converts_to_any_other)
{
    uint64_t seed = 200;
    for (int trial = 0; trial < 60; trial++) {
        const shape whole = random_shape(&seed);
        SCOPED(layout) from = {0};
        SCOPED(layout) to = {0};
        cut_and_deal(&from, whole_box(whole), 5, &seed);
        /* Twice over, so that some elements are wanted by two ranks. */
        for (int copy = 0; copy < 2; copy++) cut_and_deal(&to, whole_box(whole), 4, &seed);
        const int64_t count = layout_count(&to, comm_rank());
        SCOPED_MEMORY int64_t *source = flat_indices(&from, whole);
        SCOPED_MEMORY int64_t *expected = flat_indices(&to, whole);
        SCOPED_MEMORY int64_t *target = allocate_zeroed(count, sizeof *target);
        const int64_t received = redistribute(&from, source, &to, target, sizeof *target);

        int64_t foreign = count;
        for (int64_t i = 0; i < count; i++) {
            assert_int_equal(target[i], expected[i]);
            for (int64_t j = 0; j < layout_count(&from, comm_rank()); j++)
                foreign -= source[j] == expected[i];
        }
        assert_int_equal(received, foreign);
    }
}

TEST(one_plan_exchanges_the_halos_of_whole_rows_again_and_again)
{
    enum { COLUMNS = 5, WIDTH = 3 };
    SCOPED(partition) rows = partition_of_counts(comm_rank() == 2 ? 0 : 2 + comm_rank());
    const shape whole = {2, {rows.total, COLUMNS}};
    SCOPED(layout) held = layout_of_rows(whole, &rows);
    SCOPED(layout) widened = {0};
    for (int rank = 0; rank < comm_size(); rank++) {
        const range own = partition_range(&rows, rank);
        const box with_halo = {{own.first - WIDTH}, {own.count + 2L * WIDTH, COLUMNS, 1, 1}};
        layout_add(&widened, box_intersection(with_halo, whole_box(whole)), rank);
    }
    assert_int_equal(layout_count(&held, comm_rank()), rows.own.count * COLUMNS);
    const int64_t count = layout_count(&widened, comm_rank());
    SCOPED_MEMORY int64_t *source = flat_indices(&held, whole);
    SCOPED_MEMORY int64_t *expected = flat_indices(&widened, whole);
    SCOPED_MEMORY int64_t *target = allocate(count, sizeof *target);
    SCOPED(redistribution) plan = redistribution_of(&held, &widened, sizeof *target);
    for (int turn = 0; turn < 3; turn++) {
        redistribution_begin(&plan, source, target);
        redistribution_end(&plan);
        for (int64_t i = 0; i < count; i++) assert_int_equal(target[i], expected[i] + turn);
        for (int64_t i = 0; i < rows.own.count * COLUMNS; i++) source[i]++;
    }
}

TEST(a_tiled_integer_array_can_be_borrowed_as_flat_reals)
{
    uint64_t seed = 300;
    SCOPED(dense) array = {INT64, {2, {9, 11}}};
    cut_and_deal(&array.layout, whole_box(array.shape), 6, &seed);
    int64_t *indices = flat_indices(&array.layout, array.shape);
    array.data = buffer_adopt((void *)&indices, layout_count(&array.layout, comm_rank()), 8);
    SCOPED(buffer) spare = {0};
    dense_flat_reals(&array, &spare);
    const double *reals = on_host(&spare, READ);
    const range own = own_share(99);
    for (int64_t i = 0; i < own.count; i++) assert_int_equal(reals[i], own.first + i);
}

TEST(assembly_sorts_sums_and_mirrors)
{
    enum { N = 17 };
    uint64_t seed = 400;
    double expected[N][N] = {0};
    SCOPED(sparse) matrix = {N, N};
    SCOPED(assembly) build = assembly_of(&matrix, 1);
    for (int k = 0; k < 150; k++) {
        const int64_t i = draw(&seed, N), j = draw(&seed, i + 1), value = 1 + draw(&seed, 9);
        expected[j][i] = expected[i][j] += (double)value;
        if (draw(&seed, comm_size()) == comm_rank()) assembly_add(&build, i, j, (double)value);
    }
    assert_true(assembly_exchange(&build) && assembly_finish(&build));

    const sparse_view a = sparse_on_host(&matrix);
    for (int64_t row = 0, at = 0; row < a.rows; row++) {
        for (int column = 0; column < N; column++) {
            if (expected[matrix.by_rows.own.first + row][column] == 0) continue;
            assert_int_equal(matrix.by_rows.own.first + a.indices[at], column);
            assert_int_equal(a.values[at++], expected[matrix.by_rows.own.first + row][column]);
        }
        assert_int_equal(a.starts[row + 1], at);
    }
}

TEST(a_tables_columns_widen_and_have_a_cell_in_every_row)
{
    SCOPED(table) rows = {0};
    table_put(&rows, "x", &(attribute){"a", ATTRIBUTE_INTEGER, SCALAR, &(int64_t){3}});
    table_end_row(&rows);
    table_put(&rows, NULL, &(attribute){"late", ATTRIBUTE_TEXT, SCALAR, "word"});
    table_put(&rows, "x", &(attribute){"a", ATTRIBUTE_REAL, SCALAR, &(double){0.5}});
    table_end_row(&rows);
    table_end_row(&rows);
    const table_column *columns = rows.columns.items;
    const table_cell *numbers = columns[0].cells.items, *texts = columns[1].cells.items;
    assert_string_equal(columns[0].name, "x.a");
    assert_true(numbers[0].real == 3 && numbers[1].real == 0.5 && isnan(numbers[2].real));
    for (int row = 0; row < 3; row++)
        assert_string_equal(table_text(&rows, texts[row]), row == 1 ? "word" : "");
}

int test_data(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_flat_layout_holds_each_ranks_range_in_order),
        cmocka_unit_test(any_layout_converts_to_any_other),
        cmocka_unit_test(one_plan_exchanges_the_halos_of_whole_rows_again_and_again),
        cmocka_unit_test(a_tiled_integer_array_can_be_borrowed_as_flat_reals),
        cmocka_unit_test(a_tables_columns_widen_and_have_a_cell_in_every_row),
        cmocka_unit_test(assembly_sorts_sums_and_mirrors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
