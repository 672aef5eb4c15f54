#include "direct/supernodes.h"

#include "ordering/etree.h"

typedef struct {
    int32_t pivots, border, parent; /* the last is a column, as is every name of a group */
    int32_t merged_into, first_child, next_sibling;
    double entries; /* without the zeros that merging adds */
} column_group;

enum { NONE = -1 };

/* Dense kernels gain more from a few pivots at once than their zeros cost (Ashcraft and Grimes,
 * 1989). The limits are CHOLMOD's. */
static bool is_worth_merging(const column_group *child, const column_group *parent)
{
    const double pivots = child->pivots + parent->pivots,
                 stored = pivots * (pivots + 1) / 2 + pivots * parent->border,
                 zeros = 1 - (child->entries + parent->entries) / stored;
    return pivots <= 4 || zeros < (pivots <= 16 ? 0.8 : pivots <= 48 ? 0.1 : 0.05);
}

static void merge(column_group *all, int32_t child, int32_t parent)
{
    all[child].merged_into = parent;
    all[parent].pivots += all[child].pivots;
    all[parent].entries += all[child].entries;
}

/* First the chains of columns with one structure; a group is named after its last. Children come
 * before their parents, and the one with the longest border is tried first. */
static void merge_groups(column_group *all, int32_t n)
{
    for (int32_t j = 0; j < n; j++) {
        column_group *up = &all[all[j].parent];
        if (all[j].parent < n && up->pivots == 1 && all[j].border == up->border + 1)
            merge(all, j, all[j].parent);
    }
    for (int32_t j = n - 1; j >= 0; j--) {
        const int32_t up = all[j].parent;
        if (all[up].merged_into != NONE) all[j].parent = all[up].merged_into;
        if (all[j].merged_into != NONE) {
            all[j].merged_into = all[j].parent;
            continue;
        }
        int32_t *link = &all[all[j].parent].first_child;
        if (*link != NONE && all[*link].border > all[j].border) link = &all[*link].next_sibling;
        all[j].next_sibling = *link;
        *link = j;
    }
    for (int32_t j = 0; j < n; j++)
        for (int32_t child = all[j].first_child; child != NONE; child = all[child].next_sibling)
            if (is_worth_merging(&all[child], &all[j])) merge(all, child, j);
}

/* Gives each column its group's number, and returns each group's parent. */
static list number_groups(const column_group *all, int32_t n, int32_t *group_of)
{
    int32_t count = 0;
    for (int32_t j = 0; j < n; j++) group_of[j] = all[j].merged_into == NONE ? count++ : NONE;
    group_of[n] = count;
    for (int32_t j = n - 1; j >= 0; j--)
        if (group_of[j] == NONE) group_of[j] = group_of[all[j].merged_into];
    list parents = {0};
    for (int32_t j = 0; j < n; j++)
        if (all[j].merged_into == NONE) LIST_APPEND(&parents, int32_t, group_of[all[j].parent]);
    return parents;
}

list find_supernodes_of(const graph *ordered, int32_t *order)
{
    const int32_t n = ordered->n;
    list found = {0};
    SCOPED_MEMORY int32_t *parents = elimination_tree(ordered);
    SCOPED_MEMORY int32_t *counts = column_counts(ordered, parents);
    SCOPED_MEMORY column_group *all = allocate(n + 1L, sizeof *all);
    SCOPED_MEMORY int32_t *group_of = allocate(n + 1L, sizeof *group_of);
    if (failed()) return found;
    for (int32_t j = 0; j <= n; j++)
        all[j] = (column_group){1,    j < n ? counts[j] : 0,    j < n ? parents[j] : n, NONE, NONE,
                                NONE, j < n ? counts[j] + 1 : 0};
    merge_groups(all, n);
    SCOPED(list) group_parents = number_groups(all, n, group_of);
    const int32_t count = group_of[n];
    SCOPED_MEMORY int32_t *post = postorder(group_parents.items, count);
    SCOPED_MEMORY int32_t *places = allocate(count + 1L, sizeof *places);
    supernode *made = list_extend(&found, count, sizeof *made);
    if (failed()) return found;

    for (int32_t s = 0; s < count; s++) places[post[s]] = s;
    places[count] = count;
    for (int32_t j = 0; j < n; j++)
        if (all[j].merged_into == NONE)
            made[places[group_of[j]]] =
                (supernode){0, all[j].pivots, all[j].border, places[group_of[all[j].parent]]};
    for (int32_t s = 0, end = 0; s < count; s++) made[s].first = end += made[s].pivots;
    /* Each fills from its end, which leaves its start behind. */
    for (int32_t j = n - 1; j >= 0; j--) order[--made[places[group_of[j]]].first] = j;
    return found;
}
