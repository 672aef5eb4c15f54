/* Every rank sorts all the items' ids, and then only the rows move. */
#include "models/grouped_items.h"

#include "core/sort.h"
#include "models/model.h"
#include "network/network.h"
#include "ranks/delivery.h"
#include "sparse/operands.h"

#include <math.h>
#include <string.h>

static value *operand_at(const step *self, int key)
{
    return key == NO_KEY ? NULL : self->arguments[key].value;
}

shape plan_items(step *self, item_keys keys)
{
    const shape sizes = matrix_argument(self, keys.features);
    const int vectors[] = {keys.groups, keys.labels, keys.train};
    FOR_ALL(key, vectors, COUNT_OF(vectors)) {
        const value *given = operand_at(self, *key);
        if (given && !failed() && shape_count(given->dense.shape) != sizes.sizes[0])
            refuse(self, *key, "%s needs an element for each of the %ld items, but '%s' is %s",
                   self->keys[*key].name, sizes.sizes[0], self->arguments[*key].text,
                   value_text(given).text);
    }
    if (sizes.sizes[1] > 1 << 24)
        refuse(self, keys.features, "an item may have 2^24 features at most");
    self->workspace_bytes +=
        (double)sizes.sizes[0] * (56 + 16 * (double)sizes.sizes[1] / self->ranks);
    return sizes;
}

void grouped_items_free(grouped_items *of)
{
    partition_free(&of->items);
    partition_free(&of->groups);
    FREE_BUFFERS(&of->features, &of->origins, &of->group_starts, &of->labels);
}

/* All of an optional vector, whose marked elements must be whole. A missing one counts as `absent`.
 */
static int64_t *whole_integers(step *self, int key, const int64_t *marks, const int64_t *absent)
{
    value *given = operand_at(self, key);
    if (!given) return NULL;
    dense *array = &given->dense;
    SCOPED(layout) everywhere = layout_of_copies(array->shape);
    SCOPED(buffer) room = {0};
    const void *all = on_host(dense_data_in(array, &everywhere, &room), READ);
    int64_t *made = allocate_zeroed(shape_count(array->shape), sizeof *made);
    for (int64_t i = 0; i < shape_count(array->shape) && !failed(); i++) {
        if (marks && !marks[i]) continue;
        const double x = element_at(all, array->type, i);
        const bool is_missing =
            array->has_fill && (x == array->fill || (isnan(x) && isnan(array->fill)));
        if (is_missing && absent)
            made[i] = *absent;
        else if (is_missing || x != floor(x) ||
                 fabs(x) > (array->type == INT64 ? INFINITY : 0x1p53))
            refuse(self, key, "%s must be whole numbers, but item %ld %s", self->keys[key].name, i,
                   is_missing ? "has none" : phrase_of("has %g", x).text);
        else
            made[i] = array->type == INT64 ? ((const int64_t *)all)[i] : (int64_t)x;
    }
    return made;
}

typedef struct {
    int64_t count;
    buffer ids, order; /* int64_t [count]: of the chosen items, by rising id */
} sorted_items;

static void sorted_items_free(sorted_items *of) { FREE_BUFFERS(&of->ids, &of->order); }

static sorted_items sort_items(step *self, item_keys keys, const int64_t *marks, int64_t total)
{
    SCOPED_MEMORY int64_t *groups = whole_integers(self, keys.groups, marks, NULL);
    sorted_items made = {0, buffer_of(total, sizeof(int64_t)), buffer_of(total, sizeof(int64_t))};
    int64_t *ids = on_host(&made.ids, WRITE), *order = on_host(&made.order, WRITE);
    uint64_t differences = 0;
    for (int64_t i = 0; i < total && !failed(); i++) {
        if (marks && marks[i] != 0 && marks[i] != 1)
            refuse(self, keys.train, "train marks items with 0 or 1, but item %ld has %ld", i,
                   marks[i]);
        if (marks && !marks[i]) continue;
        ids[made.count] = (groups ? groups[i] : i) ^ INT64_MIN;
        differences |= ids[made.count] ^ ids[0];
        order[made.count++] = i;
    }
    if (!made.count && !failed()) refuse(self, keys.train, "train marks no item");
    made.ids.count = made.order.count = made.count;
    sort_by_key(&made.ids, &made.order, bit_length(differences));
    return made;
}

static int32_t label_of_group(step *self, item_keys keys, const int64_t *labels,
                              const int64_t *members, int64_t count)
{
    int64_t found = NO_LABEL;
    FOR_ALL(item, members, labels && !failed() ? count : 0) {
        const int64_t own = labels[*item];
        if (own < NO_LABEL || own >= keys.topics)
            refuse(self, keys.labels, "a label is -1 or below the %ld topics, but item %ld has %ld",
                   keys.topics, *item, own);
        else if (own != NO_LABEL && found != NO_LABEL && own != found)
            refuse(self, keys.labels,
                   "an item holds its group's label, but item %ld has %ld, and another of its "
                   "group %ld",
                   *item, own, found);
        found = greatest(found, own);
    }
    return (int32_t)found;
}

/* A group goes to the rank in whose even share of the items it starts. */
static void take_groups(grouped_items *to, step *self, item_keys keys, sorted_items *sorted,
                        const int64_t *marks)
{
    SCOPED_MEMORY int64_t *labels = whole_integers(self, keys.labels, marks, &(int64_t){NO_LABEL});
    const int64_t *ids = on_host(&sorted->ids, READ), *order = on_host(&sorted->order, READ);
    const range share = own_share(sorted->count);
    list starts = {0}, own_labels = {0};
    int64_t first = share.first;
    while (!failed() && first > 0 && first < sorted->count && ids[first] == ids[first - 1]) first++;
    LIST_APPEND(&starts, int64_t, 0);
    int64_t end = first;
    while (end < share.first + share.count && !failed()) {
        const int64_t start = end;
        while (end < sorted->count && ids[end] == ids[start]) end++;
        const int32_t label = label_of_group(self, keys, labels, order + start, end - start);
        LIST_APPEND(&starts, int64_t, end - first);
        LIST_APPEND(&own_labels, int32_t, label);
    }
    to->group_starts = buffer_from_list(&starts, sizeof(int64_t));
    to->labels = buffer_from_list(&own_labels, sizeof(int32_t));
    to->items = partition_of_counts(end - first);
    to->groups = partition_of_counts(to->labels.count);
    to->origins = buffer_of(end - first, sizeof(int64_t));
    int64_t *origins = on_host(&to->origins, WRITE);
    if (!failed() && end > first) memcpy(origins, order + first, buffer_bytes(&to->origins));
}

/* A row on its way starts with its index. */
static size_t parcel_bytes(int64_t width)
{
    return sizeof(int64_t) + round_up(width, 2) * sizeof(float);
}

static void send_features(grouped_items *to, step *self, int key, sorted_items *sorted,
                          int64_t total)
{
    SCOPED(buffer) spare = {0};
    SCOPED(buffer) room = {0};
    const range own = own_share(total);
    const int64_t width = to->width, stride = input_stride(width),
                  *order = on_host(&sorted->order, READ);
    const double *on_the_device =
        whole_rows(finite_operand(self, key, &spare), total, width, &room);
    SCOPED_MEMORY double *rows = allocate(own.count * width, sizeof *rows);
    copy_to_host(rows, on_the_device, own.count * width * sizeof *rows);
    SCOPED(list) parcels = {0};
    for (int64_t place = 0; place < sorted->count && !failed(); place++) {
        const int64_t row = order[place] - own.first;
        int64_t *parcel =
            row >= 0 && row < own.count ? list_extend(&parcels, 1, parcel_bytes(width)) : NULL;
        if (!parcel) continue;
        *parcel = place;
        for (int64_t k = 0; k < round_up(width, 2); k++)
            ((float *)(parcel + 1))[k] = k < width ? (float)rows[row * width + k] : 0;
    }
    int64_t count = 0;
    SCOPED_MEMORY char *arrived =
        deliver_to_owners(parcels.items, parcels.count, parcel_bytes(width), &to->items, &count);
    to->features = buffer_zeroed(count * stride, sizeof(float));
    float *features = on_host(&to->features, UPDATE);
    for (int64_t i = 0; i < count && !failed(); i++) {
        const int64_t *parcel = (const int64_t *)(arrived + i * parcel_bytes(width));
        float *row = features + (*parcel - to->items.own.first) * stride;
        memcpy(row, parcel + 1, width * sizeof *row);
        row[width] = 1;
    }
}

grouped_items grouped_items_of(step *self, item_keys keys)
{
    const shape sizes = matrix_argument(self, keys.features);
    grouped_items made = {sizes.sizes[1]};
    SCOPED_MEMORY int64_t *marks = whole_integers(self, keys.train, NULL, &(int64_t){0});
    if (!all_ok()) return made;
    SCOPED(sorted_items) sorted = sort_items(self, keys, marks, sizes.sizes[0]);
    if (all_ok()) take_groups(&made, self, keys, &sorted, marks);
    if (all_ok()) send_features(&made, self, keys.features, &sorted, sizes.sizes[0]);
    return made;
}

void hand_over_rows(grouped_items *of, buffer *rows, dense *to)
{
    const int64_t width = to->shape.sizes[1], *origins = on_host(&of->origins, READ);
    const size_t bytes = parcel_bytes(width);
    const float *own = on_host(rows, READ);
    SCOPED_MEMORY char *parcels = allocate_zeroed(of->origins.count, bytes);
    for (int64_t i = 0; i < of->origins.count && !failed(); i++) {
        memcpy(parcels + i * bytes, origins + i, sizeof *origins);
        memcpy(parcels + i * bytes + sizeof *origins, own + i * logit_stride(width),
               width * sizeof *own);
    }
    const partition even = even_partition(to->shape.sizes[0]);
    int64_t count = 0;
    SCOPED_MEMORY char *arrived =
        deliver_to_owners(parcels, of->origins.count, bytes, &even, &count);
    lay_out_whole_rows(to, even.total);
    double *all = on_host(&to->data, WRITE);
    for (int64_t i = 0; i < count && !failed(); i++) {
        const int64_t *parcel = (const int64_t *)(arrived + i * bytes);
        for (int64_t k = 0; k < width; k++)
            all[(*parcel - even.own.first) * width + k] = ((const float *)(parcel + 1))[k];
    }
}
