#include "codec/progressive.h"

#include "codec/moves.h"
#include "codec/transform.h"

#include <math.h>

typedef struct {
    int level;           /* -1 if no plane is left */
    double significance; /* log2 of the error that it removes, up to a constant */
} plane_choice;

/* A plane's bytes grow with its level's nodes, and the error that it removes with its weight and
 * with how far each node reaches. So the best next plane has the greatest weight times reach. */
static plane_choice next_plane(const grid_levels *of, const int *planes)
{
    static const double REACH_POWER = 0.3;
    plane_choice best = {-1, -INFINITY};
    for (int index = of->count; index >= 0; index--) {
        const double significance =
            planes[index] - REACH_POWER * log2((double)grid_count(of->levels[index].grid));
        if (planes[index] > LOWEST_PLANE && significance > best.significance)
            best = (plane_choice){index, significance};
    }
    return best;
}

/* The latest truncation point. */
typedef struct {
    int64_t bytes;
    double max_error, significance;
} measurement;

/* Measuring a truncation point costs a recomposition, and each one that is skipped makes some
 * retrieval read more than it needs. These trade the two. */
enum {
    USUAL_SPACING = 10, /* points lie a tenth of the bytes so far apart, */
    FINAL_SPACING = 50, /* or a fiftieth within a factor of NEAR_TOLERANCE, */
    NEAR_TOLERANCE = 2,
    NODES_A_BYTE = 512,     /* and at least a byte for this many nodes, */
    DISTINCT_BITS = 2,      /* unless the error has fallen by this many bits; */
    SEGMENTS_A_SPACING = 4, /* and none comes before a segment under a quarter of that spacing */
};

/* Whether to measure the error of the bytes before a segment. It halves with each bit that the
 * planes have lost in significance. */
static bool is_worth_measuring(measurement last, range next, double significance, double tolerance,
                               int64_t nodes)
{
    const double bits_gained = last.significance - significance;
    const double expected_error = last.max_error / exp2(bits_gained);
    if (bits_gained >= 1 && expected_error < tolerance) return true;
    const bool is_near_end = expected_error < NEAR_TOLERANCE * tolerance;
    const int64_t spacing = greatest(next.first / (is_near_end ? FINAL_SPACING : USUAL_SPACING),
                                     bits_gained >= DISTINCT_BITS ? 0 : nodes / NODES_A_BYTE);
    return next.first + next.count - last.bytes > spacing &&
           next.count > spacing / SEGMENTS_A_SPACING;
}

static lattice rebuild(grid_levels *levels, const double *coefficients, const int *planes,
                       int finest, double *estimates)
{
    for (int index = finest; index <= levels->count; index++)
        estimate_level(levels, coefficients, index, planes[index], estimates);
    pyramid_recompose(levels, estimates, finest);
    return level_lattice(levels, estimates, finest);
}

bool progressive_encode(progressive_coder *work, lattice field, grid nodes, scale by,
                        bool has_specials, double tolerance, int64_t most_bytes,
                        segment_table *made, bit_writer *segments)
{
    grid_levels *levels = &work->levels;
    const bool is_new = levels_describe(levels, nodes, MOST_LEVELS, NULL);
    double *coefficients = pyramid_for(levels, &work->coefficients, is_new);
    double *estimates = pyramid_for(levels, &work->estimates, is_new);
    uint64_t *symbols = buffer_room(&work->symbols, grid_count(nodes), sizeof *symbols);
    if (failed()) return false;
    normalize_nodes(level_lattice(levels, coefficients, 0), field, nodes, by);
    if (has_specials) pyramid_inpaint(levels, coefficients);
    pyramid_decompose(levels, coefficients);
    int planes[MOST_LEVELS + 1] = {0};
    for (int index = 0; index <= levels->count; index++)
        planes[index] = made->planes_above[index] = plane_above(levels, coefficients, index);

    measurement last = {0};
    while (segments->bytes.count <= most_bytes && !failed()) {
        const int64_t before = segments->bytes.count;
        const plane_choice next = next_plane(levels, planes);
        const bool is_exhausted = next.level < 0;
        if (!is_exhausted) {
            encode_plane(segments, levels, coefficients, next.level, planes[next.level] - 1,
                         symbols);
            put_checksum(segments, before);
        }
        const range added = {before, segments->bytes.count - before};
        if (is_exhausted || !made->truncation_points.count ||
            is_worth_measuring(last, added, next.significance, tolerance, grid_count(nodes))) {
            const error_size error = restored_error(
                field, rebuild(levels, coefficients, planes, 0, estimates), nodes, by);
            LIST_APPEND(&made->truncation_points, truncation_point, made->segments.count, error);
            last = (measurement){before, error.max, next.significance};
            if (error.max <= tolerance) {
                segments->bytes.count = before;
                return !failed();
            }
        }
        if (is_exhausted) break;
        planes[next.level]--;
        LIST_APPEND(&made->segments, segment, next.level, added.count);
    }
    return false;
}

const level *progressive_decode(progressive_coder *work, const segment_table *of, int64_t segments,
                                const byte_source *from, int64_t offset, grid nodes, int finest,
                                lattice *values)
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
        SCOPED_MEMORY char *bytes = read_stream(from, (range){offset, count});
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
