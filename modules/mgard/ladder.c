#include "mgard/ladder.h"

#include "mgard/transform.h"

#include <math.h>

static int coarsenings_in(grid nodes)
{
    int count = 0;
    for (int axis = 0; axis < MOST_AXES; axis++)
        count = (int)greatest(count, coarsenings_of(nodes.sizes[axis]));
    return count;
}

void put_ladder(bit_writer *to, const ladder *of, grid nodes)
{
    for (int index = 0; index <= coarsenings_in(nodes); index++)
        put_bits(to, of->planes_above[index] - LOWEST_PLANE, 7);
    put_number(to, of->segments.count, 6);
    for (int64_t i = 0; i < of->segments.count; i++) {
        const segment *one = (segment *)of->segments.items + i;
        put_number(to, one->level, 2);
        put_number(to, one->bytes, 6);
    }
    put_number(to, of->rungs.count - 1, 4);
    for (int64_t i = 0; i < of->rungs.count; i++) {
        const rung *one = (rung *)of->rungs.items + i;
        put_number(to, one->segments, 6);
        put_real(to, one->error.max);
        put_real(to, one->error.rms);
    }
}

void get_ladder(bit_reader *from, ladder *made, grid nodes)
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
        LIST_APPEND(&made->rungs, rung, segments, {max, rms});
    }
}

void ladder_free(ladder *of)
{
    list_free(&of->segments);
    list_free(&of->rungs);
}

/* A plane's bytes grow with its level's nodes, and the error that it removes with its weight and
 * with how far each node reaches. So the best next plane has the greatest weight times reach. */
static int next_level(const grid_levels *of, const int *planes, double *best_worth)
{
    static const double REACH_POWER = 0.3;
    int best = -1;
    *best_worth = -INFINITY;
    for (int index = of->count; index >= 0; index--) {
        const double worth =
            planes[index] - REACH_POWER * log2((double)grid_count(of->levels[index].grid));
        if (planes[index] > LOWEST_PLANE && worth > *best_worth) best = index, *best_worth = worth;
    }
    return best;
}

static lattice rebuild(grid_levels *levels, const double *coefficients, const int *planes,
                       int finest, double *estimates)
{
    for (int index = finest; index <= levels->count; index++)
        estimate_level(levels, coefficients, index, planes[index], estimates);
    recompose(levels, estimates, finest);
    return level_lattice(levels, estimates, finest);
}

bool climb(progressive_coder *work, lattice field, grid nodes, scale by, bool has_specials,
           double tolerance, int64_t most_bytes, ladder *made, bit_writer *segments)
{
    grid_levels *levels = &work->levels;
    const bool is_new = levels_describe(levels, nodes, MOST_LEVELS, NULL);
    double *coefficients = pyramid_for(levels, &work->coefficients, is_new);
    double *estimates = pyramid_for(levels, &work->estimates, is_new);
    uint64_t *symbols = buffer_room(&work->symbols, grid_count(nodes), sizeof *symbols);
    if (failed()) return false;
    normalize_nodes(level_lattice(levels, coefficients, 0), field, nodes, by);
    if (has_specials) inpaint(levels, coefficients);
    decompose(levels, coefficients);
    int planes[MOST_LEVELS + 1];
    for (int index = 0; index <= levels->count; index++)
        planes[index] = made->planes_above[index] = plane_above(levels, coefficients, index);

    /* A measurement costs a recomposition. It is worth that before a segment that adds much to the
     * bytes since the last, and wherever the tolerance may have been met. The error falls about as
     * the worth of the next plane does. */
    int64_t measured_at = 0;
    double last_error = 0, last_worth = 0, worth = 0;
    for (int index = 0; index >= 0 && segments->bytes.count <= most_bytes && !failed();) {
        const int64_t before = segments->bytes.count;
        index = next_level(levels, planes, &worth);
        if (index >= 0) {
            encode_plane(segments, levels, coefficients, index, planes[index] - 1, symbols);
            put_checksum(segments, before);
        }
        const int64_t bytes = segments->bytes.count - before, since = before + bytes - measured_at;
        const double fall = last_worth - worth, expected = last_error / exp2(fall);
        const int64_t much = greatest(before / (expected < 2 * tolerance ? 50 : 10),
                                      fall >= 2 ? 0 : grid_count(nodes) / 512);
        if (index < 0 || !made->rungs.count || (since > much && bytes > much / 4) ||
            (fall >= 1 && expected < tolerance)) {
            const error_size error = restored_error(
                field, rebuild(levels, coefficients, planes, 0, estimates), nodes, by);
            LIST_APPEND(&made->rungs, rung, made->segments.count, error);
            measured_at = before;
            last_error = error.max;
            last_worth = worth;
            if (error.max <= tolerance) {
                segments->bytes.count = before;
                return !failed();
            }
        }
        if (index >= 0) planes[index]--;
        LIST_APPEND(&made->segments, segment, index, bytes);
    }
    return false;
}

void *read_payload(record *from, range part)
{
    const dense *payload = record_array(from, "payload");
    const bool is_inside =
        part.first >= 0 && part.count >= 0 && part.count <= payload->shape.sizes[0] - part.first;
    void *bytes = expect_intact(is_inside, "a block lies outside the payload")
                      ? allocate(part.count, 1)
                      : NULL;
    record_read(from, "payload", part, bytes);
    return bytes;
}

const level *descend_ladder(progressive_coder *work, const ladder *of, int64_t segments,
                            record *from, int64_t offset, grid nodes, int finest, lattice *values)
{
    grid_levels *levels = &work->levels;
    levels_describe(levels, nodes, MOST_LEVELS, NULL);
    finest = (int)least(finest, levels->count);
    double *coefficients = pyramid_for(levels, &work->coefficients, true);
    uint64_t *symbols =
        buffer_room(&work->symbols, grid_count(levels->levels[finest].grid), sizeof *symbols);
    int planes[MOST_LEVELS + 1];
    for (int index = 0; index <= levels->count; index++) planes[index] = of->planes_above[index];
    const segment *one = of->segments.items;
    for (int64_t i = 0; i < segments && !failed();) {
        /* Neighbouring segments are read together. */
        int64_t end = i, count = 0;
        for (; end < segments && one[end].level >= finest; end++) count += one[end].bytes;
        SCOPED_MEMORY char *bytes = read_payload(from, (range){offset, count});
        for (int64_t at = 0; i < end && !failed(); at += one[i++].bytes) {
            bit_reader plane = checked_reader(bytes + at, one[i].bytes);
            decode_plane(&plane, levels, coefficients, (int)one[i].level, --planes[one[i].level],
                         symbols);
        }
        offset += count;
        for (; i < segments && one[i].level < finest; i++) offset += one[i].bytes;
    }
    if (!failed()) *values = rebuild(levels, coefficients, planes, finest, coefficients);
    return &levels->levels[finest];
}

void progressive_coder_free(progressive_coder *of)
{
    grid_levels_free(&of->levels);
    FREE_BUFFERS(&of->coefficients, &of->estimates, &of->symbols);
}
