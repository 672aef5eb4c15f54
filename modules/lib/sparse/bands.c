#include "sparse/bands.h"

#include "core/random.h"

/* A band costs the same however full it is. At this share of the rows it equals indexed entries. */
static const double LEAST_BAND_FILL = 0.3;
enum { SAMPLED_ROWS = 512 };

/* A band and its mirror are stored together, so in a general matrix they are judged together. */
double choose_bands(tiled_matrix *a)
{
    bands *made = &a->bands;
    made->offsets = buffer_of(0, sizeof(int32_t));
    if (!a->rows) return 0;
    if (a->diagonal_form == NO_DIAGONAL)
        return (double)a->given->source->indices.count / (double)a->rows;
    const sparse_view pattern = sparse_pattern_on_host(a->given->source);
    SCOPED_MEMORY uint16_t *hits = allocate_zeroed(a->rows, sizeof *hits);
    if (failed()) return 0;

    const int64_t samples = least(a->rows, SAMPLED_ROWS), sides = a->options.is_symmetric ? 1 : 2;
    int64_t farthest = 0, outside_bands = 0;
    for (int64_t k = 0; k < samples; k++) {
        const int64_t row = sample_of(k, samples, a->rows);
        for (int64_t at = pattern.starts[row]; at < pattern.starts[row + 1]; at++) {
            const int64_t column = pattern.indices[at];
            const int64_t offset = sides == 1 || column > row ? column - row : row - column;
            if (offset <= 0 || column < 0 || column >= a->rows) continue;
            hits[offset]++;
            farthest = greatest(farthest, offset);
        }
    }

    SCOPED(list) offsets = {0};
    const double chances = (double)(samples * sides);
    for (int64_t offset = 1; offset <= farthest; offset++) {
        if (hits[offset] < LEAST_BAND_FILL * chances) {
            outside_bands += hits[offset];
            continue;
        }
        LIST_APPEND(&offsets, int32_t, (int32_t)offset);
        made->reach = offset;
    }
    made->offsets = buffer_from_list(&offsets, sizeof(int32_t));
    made->stride = staggered(a->tiles * TILE_ROWS);
    made->mirror = (sides - 1) * made->offsets.count * made->stride;
    return 2 * (double)outside_bands / chances;
}

static void index_bands(bands *of)
{
    of->band_at = buffer_of(of->reach + 1, sizeof(int32_t));
    int32_t *band_at = on_host(&of->band_at, WRITE);
    const int32_t *offsets = on_host(&of->offsets, READ);
    if (failed()) return;
    for (int64_t offset = 0; offset <= of->reach; offset++) band_at[offset] = -1;
    for (int32_t band = 0; band < of->offsets.count; band++) band_at[offsets[band]] = band;
}

typedef struct {
    entry_source from;
    const int32_t *band_at;
    int64_t reach;
} band_lookup;

static inline int64_t band_of(const band_lookup *table, int64_t row, int64_t column)
{
    const int64_t offset = column > row ? column - row : row - column;
    return offset <= table->reach ? table->band_at[offset] : -1;
}

static inline bool is_left_over(const band_lookup *table, int64_t row, int64_t column)
{
    return is_own_off_diagonal(&table->from, row, column) && band_of(table, row, column) < 0;
}

/* Fills the bands, and counts each row's entries that they leave over. */
static int64_t fill_bands(tiled_matrix *a, band_lookup table, int32_t *lengths)
{
    const int64_t stride = a->bands.stride, mirror = a->bands.mirror, margin = vector_margin(a);
    a->bands.values =
        buffer_zeroed(margin + a->bands.offsets.count * stride + mirror, sizeof(double));
    double *values = on_device(&a->bands.values, UPDATE);
    const int64_t rows = a->rows;
    int64_t left_over = 0;
    FOR_EACH_REDUCING(row, rows, reduction(+ : left_over)) {
        const sparse_view source = table.from.a;
        int32_t length = 0;
        for (int64_t at = source.starts[row]; at < source.starts[row + 1]; at++) {
            const int64_t column = source.indices[at];
            if (!is_own_off_diagonal(&table.from, row, column)) continue;
            const int64_t band = band_of(&table, row, column);
            length += band < 0;
            if (band >= 0 && (column > row || mirror))
                values[margin + band * stride + (column > row ? row : mirror + column)] =
                    scaled_entry(&table.from, row, column, source.values[at]);
        }
        lengths[row] = length;
        left_over += length;
    }
    return left_over;
}

/* Takes the long rows out of `lengths`. */
static void store_long_rows(tiled_matrix *a, int32_t *lengths)
{
    SCOPED(row_listing) listing = {0};
    const sparse_view pattern = sparse_pattern_on_host(a->given->source);
    const band_lookup table = {entry_source_of(a, pattern), on_host(&a->bands.band_at, READ),
                               a->bands.reach};
    for (int64_t row = 0; row < a->rows && !failed(); row++) {
        if (lengths[row] <= LONG_ROW) continue;
        lengths[row] = 0;
        for (int64_t at = pattern.starts[row]; at < pattern.starts[row + 1]; at++)
            if (is_left_over(&table, row, pattern.indices[at]))
                listing_add(&listing, row, pattern.indices[at], at);
    }
    listed_rows_build(&a->long_rows, &listing, sparse_on_device(a->given->source).values,
                      a->options.column_scale, a->given->most_vectors);
}

/* Sorts a tile's rows by counting, and adds the ends of its steps to `starts`. */
static void lay_out_tile(const int32_t *lengths, int64_t rows, uint8_t *lane_rows, list *starts)
{
    int longer_than[LONG_ROW + 1] = {0};
    for (int row = 0; row < rows; row++)
        if (lengths[row]) longer_than[lengths[row] - 1]++;
    for (int k = LONG_ROW - 1; k >= 0; k--) longer_than[k] += longer_than[k + 1];
    int64_t end = ((int64_t *)starts->items)[starts->count - 1];
    for (int k = 0; longer_than[k]; k++) LIST_APPEND(starts, int64_t, end += longer_than[k]);
    for (int row = 0; row < TILE_ROWS; row++)
        lane_rows[longer_than[row < rows ? lengths[row] : 0]++] = (uint8_t)row;
}

static void store_jagged_rows(tiled_matrix *a, band_lookup table, const int32_t *lengths)
{
    _Static_assert(TILE_ROWS <= UINT8_MAX + 1, "a lane's row must fit a byte");
    jagged_rows *made = &a->jagged;
    made->first_step = buffer_of(a->tiles + 1, sizeof(int64_t));
    made->lane_rows = buffer_of(a->tiles * TILE_ROWS, sizeof(uint8_t));
    int64_t *first = on_host(&made->first_step, WRITE);
    uint8_t *order = on_host(&made->lane_rows, WRITE);
    SCOPED(list) ends = {0};
    LIST_APPEND(&ends, int64_t, 0);
    for (int64_t tile = 0; tile <= a->tiles && !failed(); tile++) {
        const int64_t row = tile * TILE_ROWS;
        first[tile] = ends.count - 1;
        if (tile < a->tiles)
            lay_out_tile(lengths + row, least(TILE_ROWS, a->rows - row), order + row, &ends);
    }
    if (failed()) return;
    const int64_t entries = ((int64_t *)ends.items)[ends.count - 1], lanes = made->lane_rows.count;
    made->step_starts = buffer_from_list(&ends, sizeof(int64_t));
    made->columns = buffer_of(entries, sizeof(int32_t));
    made->values = buffer_of(entries, sizeof(double));

    const int64_t *first_step = on_device(&made->first_step, READ);
    const int64_t *step_starts = on_device(&made->step_starts, READ);
    const uint8_t *lane_rows = on_device(&made->lane_rows, READ);
    int32_t *columns = on_device(&made->columns, WRITE);
    double *values = on_device(&made->values, WRITE);
    FOR_EACH(i, lanes) {
        const sparse_view source = table.from.a;
        const int64_t tile = i / TILE_ROWS, lane = i % TILE_ROWS, row = i - lane + lane_rows[i];
        int64_t step = first_step[tile];
        if (step == first_step[tile + 1] || step_starts[step] + lane >= step_starts[step + 1])
            continue;
        for (int64_t at = source.starts[row]; at < source.starts[row + 1]; at++) {
            const int32_t column = source.indices[at];
            if (!is_left_over(&table, row, column)) continue;
            const int64_t place = step_starts[step++] + lane;
            columns[place] = column;
            values[place] = scaled_entry(&table.from, row, column, source.values[at]);
        }
    }
}

void store_bands_and_rest(tiled_matrix *a)
{
    index_bands(&a->bands);
    const band_lookup table = {entry_source_of(a, sparse_on_device(a->given->source)),
                               on_device(&a->bands.band_at, READ), a->bands.reach};
    on_device(&a->bands.offsets, READ);
    SCOPED(buffer) counts = buffer_of(a->rows, sizeof(int32_t));
    if (!fill_bands(a, table, on_device(&counts, WRITE))) return;
    int32_t *lengths = on_host(&counts, UPDATE);
    store_long_rows(a, lengths);
    store_jagged_rows(a, table, lengths);
}
