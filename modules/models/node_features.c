#include "models/node_features.h"

#include "core/random.h"
#include "models/model.h"
#include "network/float_rows.h"
#include "ranks/delivery.h"

#include <math.h>

/* One draw serves four columns, with 16 bits for each. */
enum { COLUMNS_A_DRAW = 4 };

TILE_FUNCTION uint64_t dropout_bits(uint64_t stream, int64_t node, int64_t column)
{
    return random_bits(stream, (uint64_t)node << 22 | column / COLUMNS_A_DRAW);
}

static int32_t dropout_limit(dropout of) { return (int32_t)(of.share * 0x1p16 + 0.5); }

void drop_out(dropout by, const float *from, int64_t rows, int64_t width, bool rectifies, float *to)
{
    typedef uint64_t draws __attribute__((ext_vector_type(2)));
    typedef uint16_t chances __attribute__((ext_vector_type(AT_ONCE)));
    const int64_t vectors = row_stride(width) / AT_ONCE, *nodes = by.nodes;
    const int32_t limit = dropout_limit(by);
    const uint64_t stream = by.stream;
    const float scale = dropout_scale(by), least_kept = rectifies ? 0 : -INFINITY;
    FOR_SHORT_ROWS(i, rows)
        FOR_VECTORS(v, vectors) {
            const draws bits = {dropout_bits(stream, nodes[i], v * AT_ONCE),
                                dropout_bits(stream, nodes[i], v * AT_ONCE + COLUMNS_A_DRAW)};
            const floats x = ((const floats *)from)[i * vectors + v];
            ((floats *)to)[i * vectors + v] =
                CHOOSE((__builtin_convertvector((chances)bits, indices) < limit) | (x < least_kept),
                       0.0F, scale * x);
        }
}

void drop_entries(node_features *of, dropout by)
{
    const int32_t *rows = on_device(&of->entry_rows, READ),
                  *columns = on_device(&of->by_node.columns, READ),
                  *sources = on_device(&of->sources, READ), limit = dropout_limit(by);
    const float *given = on_device(&of->given, READ), scale = dropout_scale(by);
    float *left = on_device(&of->by_node.values, WRITE),
          *turned = on_device(&of->by_feature.values, WRITE);
    const int64_t count = of->given.count, *nodes = by.nodes;
    const uint64_t stream = by.stream;
    FOR_EACH(i, count) {
        const uint64_t bits = dropout_bits(stream, nodes[rows[i]], columns[i]) >>
                              16 * (columns[i] & (COLUMNS_A_DRAW - 1));
        left[i] = given[i] * scale * (float)((int32_t)(bits & UINT16_MAX) >= limit);
    }
    FOR_EACH(i, count) turned[i] = left[sources[i]];
}

typedef struct {
    int64_t place;
    int32_t column;
    float value;
} feature_entry;

/* Collective. Those of this rank's places. */
static feature_entry *entries_in_order(step *self, int key, item_order order, int64_t *count)
{
    sparse *matrix = &self->arguments[key].value->sparse;
    const sparse_view own = sparse_on_host(matrix);
    SCOPED(list) entries = {0};
    for (int64_t place = 0; place < order.places->total && !failed(); place++) {
        const int64_t row = order.items[place] - matrix->by_rows.own.first;
        if (row < 0 || row >= own.rows) continue;
        for (int64_t at = own.starts[row]; at < own.starts[row + 1]; at++)
            LIST_APPEND(&entries, feature_entry, place,
                        (int32_t)(own.indices[at] + matrix->by_columns.own.first),
                        finite_float(self, key, own.values[at], order.items[place]));
    }
    return deliver_to_owners(entries.items, entries.count, sizeof(feature_entry), order.places,
                             count);
}

static int32_t *indices_on_host(buffer *made, int64_t count)
{
    *made = buffer_of(count, sizeof(int32_t));
    return on_host(made, WRITE);
}

/* Two counting sorts, by node and then by feature. */
static void sort_entries(node_features *to, const feature_entry *entries, int64_t count,
                         int64_t first_place)
{
    if (count > INT32_MAX)
        fail(BAD_INPUT, "a rank can hold 2^31 - 1 features that are not 0; use more ranks");
    SCOPED_MEMORY int64_t *of_node = allocate_zeroed(to->rows + 2, sizeof *of_node);
    SCOPED_MEMORY int64_t *of_feature = allocate_zeroed(to->width + 2, sizeof *of_feature);
    to->given = to->by_node.values = to->by_feature.values = buffer_of(count, sizeof(float));
    float *values = on_host(&to->given, WRITE);
    int32_t *rows = indices_on_host(&to->entry_rows, count),
            *columns = indices_on_host(&to->by_node.columns, count),
            *nodes = indices_on_host(&to->by_feature.columns, count),
            *sources = indices_on_host(&to->sources, count);
    if (failed()) return;
    FOR_ALL(one, entries, count)
        of_node[one->place - first_place + 2]++, of_feature[one->column + 2]++;
    for (int64_t k = 2; k <= to->rows; k++) of_node[k] += of_node[k - 1];
    for (int64_t k = 2; k <= to->width; k++) of_feature[k] += of_feature[k - 1];
    FOR_ALL(one, entries, count) {
        const int64_t at = of_node[one->place - first_place + 1]++;
        rows[at] = (int32_t)(one->place - first_place), columns[at] = one->column,
        values[at] = one->value;
    }
    for (int32_t at = 0; at < count; at++) {
        const int64_t turned = of_feature[columns[at] + 1]++;
        nodes[turned] = rows[at], sources[turned] = at;
    }
    cut_groups(&to->by_node, of_node, to->rows);
    cut_groups(&to->by_feature, of_feature, to->width);
}

node_features node_features_of(step *self, int key, item_order order)
{
    node_features made = {self->arguments[key].value->kind == SPARSE, order.places->own.count,
                          matrix_argument(self, key).sizes[1]};
    if (!made.is_sparse) return made.given = rows_in_order(self, key, order, false), made;
    int64_t count = 0;
    SCOPED_MEMORY feature_entry *entries = entries_in_order(self, key, order, &count);
    sort_entries(&made, entries, count, order.places->own.first);
    return made;
}

void node_features_free(node_features *of)
{
    grouped_matrix_free(&of->by_node);
    grouped_matrix_free(&of->by_feature);
    FREE_BUFFERS(&of->given, &of->entry_rows, &of->sources);
}
