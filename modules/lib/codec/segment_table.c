#include "codec/segment_table.h"

static int coarsenings_in(grid nodes)
{
    int count = 0;
    for (int axis = 0; axis < CODEC_AXES; axis++)
        count = (int)greatest(count, coarsenings_of(nodes.sizes[axis]));
    return count;
}

void put_segment_table(bit_writer *to, const segment_table *of, grid nodes)
{
    for (int index = 0; index <= coarsenings_in(nodes); index++)
        put_bits(to, of->planes_above[index] - LOWEST_PLANE, 7);
    put_number(to, of->segments.count, 6);
    for (int64_t i = 0; i < of->segments.count; i++) {
        const segment *one = (segment *)of->segments.items + i;
        put_number(to, one->level, 2);
        put_number(to, one->bytes, 6);
    }
    put_number(to, of->truncation_points.count - 1, 4);
    for (int64_t i = 0; i < of->truncation_points.count; i++) {
        const truncation_point *one = (truncation_point *)of->truncation_points.items + i;
        put_number(to, one->segments, 6);
        put_real(to, one->error.max);
        put_real(to, one->error.rms);
    }
}

void get_segment_table(bit_reader *from, segment_table *made, grid nodes)
{
    const int coarsest = coarsenings_in(nodes);
    int planes[MOST_LEVELS + 1];
    for (int index = 0; index <= coarsest; index++) {
        planes[index] = made->planes_above[index] = LOWEST_PLANE + (int)get_bits(from, 7);
        expect_intact(planes[index] <= HIGHEST_PLANE, "a level is too large");
    }
    for (int64_t left = get_number(from, 6, MOST_SEGMENTS); left > 0 && !failed(); left--) {
        const int64_t index = get_number(from, 2, coarsest), bytes = get_number(from, 6, INT32_MAX);
        expect_intact(--planes[index] >= LOWEST_PLANE, "a level has too many planes");
        LIST_APPEND(&made->segments, segment, index, bytes);
    }
    for (int64_t left = 1 + get_number(from, 4, MOST_SEGMENTS); left > 0 && !failed(); left--) {
        const int64_t segments = get_number(from, 6, made->segments.count);
        const double max = get_real(from), rms = get_real(from);
        LIST_APPEND(&made->truncation_points, truncation_point, segments, {max, rms});
    }
}

void segment_table_free(segment_table *of)
{
    list_free(&of->segments);
    list_free(&of->truncation_points);
}
