/* Every rank sorts all the items' ids, and then only the rows move. */
#include "models/grouped_items.h"

#include "core/sort.h"
#include "models/model.h"

#include <string.h>

void grouped_items_free(grouped_items *of)
{
    partition_free(&of->items);
    partition_free(&of->groups);
    FREE_BUFFERS(&of->features, &of->origins, &of->group_starts, &of->labels);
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
        if (marks && !marks[i]) continue;
        ids[made.count] = (groups ? groups[i] : i) ^ INT64_MIN;
        differences |= ids[made.count] ^ ids[0];
        order[made.count++] = i;
    }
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

grouped_items grouped_items_of(step *self, item_keys keys)
{
    const shape sizes = matrix_argument(self, keys.features);
    grouped_items made = {sizes.sizes[1]};
    SCOPED_MEMORY int64_t *marks = training_marks(self, keys.train);
    if (!all_ok()) return made;
    SCOPED(sorted_items) sorted = sort_items(self, keys, marks, sizes.sizes[0]);
    if (all_ok()) take_groups(&made, self, keys, &sorted, marks);
    if (all_ok())
        made.features = rows_in_order(
            self, keys.features, (item_order){on_host(&sorted.order, READ), &made.items}, true);
    return made;
}
