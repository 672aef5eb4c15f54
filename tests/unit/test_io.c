#include "unit.h"

#include "io/file_array.h"
#include "io/table_cells.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

typedef struct {
    int descriptor;
    phrase path;
} scratch_file;

static scratch_file file_with(const void *bytes, size_t count)
{
    const int descriptor = memfd_create("input", 0);
    assert_int_equal(pwrite(descriptor, bytes, count, 0), count);
    return (scratch_file){descriptor, phrase_of("/proc/self/fd/%d", descriptor)};
}

static void scratch_file_free(const scratch_file *of) { close(of->descriptor); }

TEST(a_compressed_stream_is_read_in_any_order)
{
    enum { BYTES = 300000 };
    static uint8_t plain[BYTES], packed[2 * BYTES], got[BYTES];
    uint64_t seed = 1;
    for (int i = 0; i < BYTES; i++) plain[i] = (uint8_t)draw(&seed, 7);
    uLongf length = sizeof packed;
    assert_int_equal(compress(packed, &length, plain, BYTES), Z_OK);
    SCOPED(scratch_file) file = file_with(packed, length);
    SCOPED(stream) bytes = {0};
    assert_true(stream_open(&bytes, &(stream_place){{file.path.text, .most_unpacked = BYTES},
                                                    .deflated = {0, (int64_t)length}}));
    for (int i = 0; i < 200; i++) {
        const int64_t offset = draw(&seed, BYTES + 99), most = draw(&seed, i % 2 ? 50 : BYTES),
                      there = greatest(least(most, BYTES - offset), 0);
        assert_int_equal(stream_read(&bytes, offset, got, most), there);
        assert_memory_equal(got, plain + least(offset, BYTES - 1), there);
    }
    assert_int_equal(stream_finish(&bytes), BYTES);
    assert_false(failed());
}

/* Each stored number is its own position in the file. */
TEST(any_part_of_an_array_is_read_in_c_order)
{
    enum { SIDE = 6, MOST = SIDE * SIDE * SIDE * SIDE };
    uint16_t numbers[MOST];
    for (int i = 0; i < MOST; i++) numbers[i] = __builtin_bswap16(i);
    SCOPED(scratch_file) file = file_with(numbers, sizeof numbers);
    uint64_t seed = 2;
    for (int trial = 0; trial < 400; trial++) {
        shape sizes = {1 + draw(&seed, MOST_AXES)};
        box within = whole_box((shape){1, {1}});
        for (int axis = 0; axis < sizes.axes; axis++) {
            sizes.sizes[axis] = 1 + draw(&seed, SIDE);
            within.start[axis] = draw(&seed, sizes.sizes[axis]);
            within.sizes[axis] = 1 + draw(&seed, sizes.sizes[axis] - within.start[axis]);
        }
        SCOPED(file_array) array = {
            {.shape = sizes}, .is_column_major = trial % 2, {UNSIGNED_NUMBER, 2, true}};
        assert_true(open_plain_array(&array, &(stream_place){{file.path.text}}, 0, 0));
        array.piece_bytes = 2 * (1 + draw(&seed, 40));
        const range part = share_of(box_count(within), draw(&seed, 3), 3);
        int64_t got[MOST];
        read_part(&array, within, part, &(dense){INT64}, got);
        for (int64_t i = 0; i < part.count; i++) {
            int64_t by_rows = 0, by_columns = 0;
            for (int64_t axis = sizes.axes - 1, rest = part.first + i, stride = 1; axis >= 0;
                 axis--) {
                const int64_t index = within.start[axis] + rest % within.sizes[axis];
                by_rows += index * stride;
                by_columns = by_columns * sizes.sizes[axis] + index;
                rest /= within.sizes[axis];
                stride *= sizes.sizes[axis];
            }
            assert_int_equal(got[i], trial % 2 ? by_columns : by_rows);
        }
    }
}

TEST(packed_numbers_are_tested_as_they_are_stored)
{
    const int16_t stored[] = {-7, -1, 0, 4, 5};
    const conventions meaning = {true, .scale = 0.5, 10, 1, {0}, true, -1, 4};
    double got[COUNT_OF(stored)];
    assert_int_equal(decode_numbers(&meaning, (number_format){SIGNED_NUMBER, 2}, stored,
                                    COUNT_OF(stored), &(dense){FLOAT64, .fill = -99}, got),
                     2);
    assert_memory_equal(got, ((double[]){-99, 9.5, -99, 12, -99}), sizeof got);
}

static void assert_cells(const char *line, char separator, const char *expected)
{
    SCOPED(list) text = {0};
    cell one;
    for (const char *at = line; at;) {
        at = next_cell(at, separator, &one);
        append_cell(&text, one);
        if (at) ((char *)text.items)[text.count - 1] = '/';
    }
    assert_string_equal(text.items, expected);
}

TEST(cells_end_at_separators_outside_quotes)
{
    assert_cells(" a , \"b,\"\"c\"\" \" ,,5\" pipe,\"x\"y\n", ',', "a/b,\"c\"//5\" pipe/\"x\"y");
    assert_cells("\t1 2\t\r", '\t', "/1 2/");
    assert_cells("  1\t \"a b\" #N/A # note\n", BLANKS, "1/a b/#N/A");
}

int test_io(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_compressed_stream_is_read_in_any_order),
        cmocka_unit_test(any_part_of_an_array_is_read_in_c_order),
        cmocka_unit_test(packed_numbers_are_tested_as_they_are_stored),
        cmocka_unit_test(cells_end_at_separators_outside_quotes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
