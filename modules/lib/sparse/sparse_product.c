/* A first pass counts each row's entries, and a second makes them. Lanes take runs of rows with
 * equal numbers of products, and each has a table of its own. */
#include "sparse/sparse_product.h"

#include "core/scan.h"
#include "sparse/conversions.h"
#include "sparse/product_rows.h"

#include <math.h>

typedef struct {
    factor_rows a, b;
    product_rows c;
    int64_t side, rows, columns; /* in elements */
    const int64_t *work;         /* [rows + 1]: the products before each row */
    int64_t total_work, most_work;
} product_job;

/* One launch takes the rows with more than `above` products, and up to `most`. */
typedef struct {
    row_table tables;
    int64_t lanes, slots, above, most;
} row_class;

static void measure_work(product_job *job, buffer *storage)
{
    const factor_rows a = job->a;
    const int64_t *b_starts = job->b.starts, rows = job->rows;
    *storage = buffer_zeroed(rows + 1, sizeof(int64_t));
    int64_t *work = on_device(storage, UPDATE), most = 0;
    FOR_EACH_REDUCING(row, rows, reduction(max : most)) {
        int64_t products = 0;
        for (int64_t at = a.starts[row]; at < a.starts[row + 1]; at++)
            products += b_starts[a.indices[at] + 1] - b_starts[a.indices[at]];
        work[row + 1] = products;
        most = greatest(most, products);
    }
    job->total_work = running_totals(storage);
    job->most_work = most;
    job->work = work;
}

static inline int64_t first_row_of(const product_job *job, int64_t lane, int64_t lanes)
{
    return lane == lanes
               ? job->rows
               : row_of_entry(job->work, job->rows, share_of(job->total_work, lane, lanes).first);
}

TILE_FUNCTION void run_lane(const product_job *job, const row_class *of, int64_t lane,
                            const int side, const bool with_values, const bool is_direct)
{
    const int64_t first = lane * of->slots;
    const row_table own = {of->tables.keys + first, of->tables.found + first + lane,
                           of->tables.masks + (side > 1 ? first : 0),
                           of->tables.sums + (with_values ? first * side * side : 0),
                           of->tables.last_slot};
    const factor_rows a = job->a, b = job->b;
    const product_rows c = job->c;
    for (int64_t row = first_row_of(job, lane, of->lanes),
                 end = first_row_of(job, lane + 1, of->lanes);
         row < end; row++) {
        const int64_t products = job->work[row + 1] - job->work[row];
        if (products > of->above && products <= of->most)
            multiply_row(&a, &b, row, &own, &c, side, with_values, is_direct);
    }
}

#define DEFINE_PASS(name, side, with_values)                                          \
    static void name(product_job job, row_class of)                                   \
    {                                                                                 \
        const int64_t each = device_is_host() ? 1 : TILE_LANES;                       \
        FOR_TILES(tile, divide_up(of.lanes, each))                                    \
            FOR_COLLIDING_LANES(lane, least(of.lanes - tile * each, each)) {          \
                if (of.slots >= job.columns)                                          \
                    run_lane(&job, &of, tile *each + lane, side, with_values, true);  \
                else                                                                  \
                    run_lane(&job, &of, tile *each + lane, side, with_values, false); \
            }                                                                         \
    }
DEFINE_PASS(count_by_entries, 1, false)
DEFINE_PASS(multiply_by_entries, 1, true)
DEFINE_PASS(count_by_tiles, TILE_SIDE, false)
DEFINE_PASS(multiply_by_tiles, TILE_SIDE, true)

/* A hashed table is at most half full, and all of a launch's tables hold about as much as the
 * operands. A core is fastest with a direct one. */
static void run_pass(const product_job *job, int64_t operand_words, bool with_values)
{
    enum { LEAST_SLOTS = 64, GROWTH = 8, LEAST_WORDS = 1 << 22 };
    const int64_t words_a_slot = 2 + job->side * job->side;
    const int64_t all_slots = greatest(operand_words, LEAST_WORDS) / words_a_slot;
    const int64_t most_lanes =
        least(job->rows, device_is_host() ? device_width() : (int64_t)device_width() * TILE_LANES);
    const bool is_direct = device_is_host() && job->columns * most_lanes <= all_slots;
    row_class of = {.slots = is_direct ? job->columns : LEAST_SLOTS};
    for (; of.above < job->most_work && !failed(); of.above = of.most, of.slots *= GROWTH) {
        of.slots = least(of.slots, job->columns);
        of.most = of.slots == job->columns ? INT64_MAX : of.slots / 2;
        of.lanes = greatest(least(most_lanes, all_slots / of.slots), 1);
        const int64_t slots = of.lanes * of.slots;
        SCOPED(buffer) keys = buffer_zeroed(slots, sizeof(uint64_t));
        SCOPED(buffer) found = buffer_of(slots + of.lanes, sizeof(int32_t));
        SCOPED(buffer) masks = buffer_of(job->side > 1 ? slots : 0, sizeof(uint16_t));
        SCOPED(buffer) sums =
            buffer_of(with_values ? slots * job->side * job->side : 0, sizeof(double));
        of.tables = (row_table){on_device(&keys, UPDATE), on_device(&found, WRITE),
                                on_device(&masks, WRITE), on_device(&sums, WRITE), of.slots - 1};
        if (job->side > 1)
            (with_values ? multiply_by_tiles : count_by_tiles)(*job, of);
        else
            (with_values ? multiply_by_entries : count_by_entries)(*job, of);
    }
}

/* A tile's padding is 0, which times an infinity would not be. */
static bool is_finite(const double *values, int64_t count)
{
    int64_t others = 0;
    FOR_EACH_REDUCING(i, count, reduction(+ : others)) others += !(fabs(values[i]) < INFINITY);
    return !others;
}

/* Tiles pay from about a third full. Short rows seldom fill them, and are not counted. */
static bool tiles_pay(square_tiles *tiles, sparse_view of, int64_t entries)
{
    enum { SHORT_ROW = 8, PLACES_AN_ENTRY = 3 };
    if (entries <= SHORT_ROW * of.rows) return false;
    count_square_tiles(tiles, of);
    return tiles->count * TILE_ELEMENTS <= PLACES_AN_ENTRY * entries &&
           is_finite(of.values, entries);
}

static factor_rows rows_of_tiles(square_tiles *tiles, sparse_view of)
{
    if (!tiles->values.size) fill_square_tiles(tiles, of);
    return (factor_rows){on_device(&tiles->starts, READ), on_device(&tiles->indices, READ),
                         on_device(&tiles->masks, READ), on_device(&tiles->values, READ)};
}

sparse multiply_matrices(sparse *a, column_map *map, sparse *b)
{
    sparse made = sparse_of(a->rows, b->columns);
    SCOPED(sparse) gathered = {0};
    sparse_view left = mapped_pattern(a, map);
    left.values = sparse_on_device(a).values;
    const sparse_view right = mapped_sparse_rows(map, b, &gathered);
    const int64_t right_entries = (comm_size() > 1 ? &gathered : b)->indices.count;

    SCOPED(square_tiles) left_tiles = {0};
    SCOPED(square_tiles) right_tiles = {0};
    const bool is_square = left.indices == right.indices;
    product_job job = {{left.starts, left.indices, NULL, left.values},
                       {right.starts, right.indices, NULL, right.values},
                       .side = 1};
    if (tiles_pay(&left_tiles, left, a->indices.count) &&
        (is_square || tiles_pay(&right_tiles, right, right_entries))) {
        job.side = TILE_SIDE;
        job.a = rows_of_tiles(&left_tiles, left);
        job.b = rows_of_tiles(is_square ? &left_tiles : &right_tiles, right);
    }
    job.rows = divide_up(left.rows, job.side);
    job.columns = divide_up(b->columns, job.side);
    SCOPED(buffer) work = {0};
    measure_work(&job, &work);

    const int64_t operand_words = 2 * (a->indices.count + right_entries);
    made.starts = buffer_zeroed(left.rows + 1, sizeof(int64_t));
    job.c = (product_rows){on_device(&made.starts, UPDATE), .rows = left.rows,
                           made.by_columns.own.first};
    run_pass(&job, operand_words, false);
    make_room_for_entries(&made);
    job.c.indices = on_device(&made.indices, WRITE);
    job.c.values = on_device(&made.values, WRITE);
    run_pass(&job, operand_words, true);
    return made;
}
