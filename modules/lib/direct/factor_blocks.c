#include "direct/factor_blocks.h"

#include <stdlib.h>

static int compare_blocks(const void *left, const void *right)
{
    const fresh_block *a = left, *b = right;
    return a->node != b->node ? a->node - b->node : a->first - b->first;
}

/* A front that has delayed all its pivots has no block, and is passed over. */
static void find_parents(const assembly_tree *tree, const fresh_block *fresh, int32_t count,
                         block_factors *to)
{
    SCOPED_MEMORY int32_t *first_block = allocate(tree->count + 1L, sizeof *first_block);
    factor_block *blocks = list_extend(&to->blocks, count, sizeof *blocks);
    if (failed()) return;
    first_block[tree->count] = count;
    for (int32_t s = tree->count - 1, b = count - 1; s >= 0; s--) {
        first_block[s] = first_block[tree->nodes[s].parent];
        for (; b >= 0 && fresh[b].node == s; b--) {
            blocks[b] = fresh[b].block;
            blocks[b].parent = first_block[s];
            first_block[s] = b;
        }
    }
    int64_t pivots = 0, places = 0;
    FOR_ALL(one, blocks, count) {
        one->first_pivot = pivots;
        one->first_place = places;
        pivots += one->pivots;
        places += one->order - one->pivots;
    }
    for (int side = ROWS; side <= side_kept(to, COLUMNS); side++) {
        to->pivots[side] = buffer_of(pivots, sizeof(int32_t));
        to->places[side] = buffer_of(places, sizeof(int32_t));
    }
}

typedef struct {
    const int32_t *summed, *border;
    int32_t summed_count;
} name_list;

static name_list names_of(const assembly_tree *tree, const fresh_block *one, const int32_t *names,
                          int side)
{
    return (name_list){names + one->first_name + (int64_t)side * one->summed,
                       tree->borders + tree->nodes[one->node].first_border, one->summed};
}

static int32_t name_at(name_list of, int32_t i)
{
    return i < of.summed_count ? of.summed[i] : of.border[i - of.summed_count];
}

static void find_places(const assembly_tree *tree, const fresh_block *fresh, const int32_t *names,
                        int side, block_factors *to)
{
    const factor_block *blocks = to->blocks.items;
    const int32_t count = (int32_t)to->blocks.count,
                  *originals = side == ROWS ? tree->rows : tree->columns;
    int32_t *pivots = on_host(&to->pivots[side], WRITE),
            *places = on_host(&to->places[side], WRITE);
    SCOPED_MEMORY int32_t *place = allocate(tree->n, sizeof *place);
    /* In postorder a block's children are the last of those that still wait for their parents. */
    SCOPED_MEMORY int32_t *waiting = allocate(count, sizeof *waiting);
    for (int32_t b = 0, depth = 0; b < count && !failed(); waiting[depth++] = b++) {
        const name_list own = names_of(tree, &fresh[b], names, side);
        for (int32_t k = 0; k < blocks[b].pivots; k++)
            pivots[blocks[b].first_pivot + k] = originals[own.summed[k]];
        if (!depth || blocks[waiting[depth - 1]].parent != b) continue;
        for (int32_t i = 0; i < blocks[b].order; i++) place[name_at(own, i)] = i;
        for (; depth && blocks[waiting[depth - 1]].parent == b; depth--) {
            const factor_block *child = &blocks[waiting[depth - 1]];
            const name_list theirs = names_of(tree, &fresh[child - blocks], names, side);
            for (int32_t i = child->pivots; i < child->order; i++)
                places[child->first_place + i - child->pivots] = place[name_at(theirs, i)];
        }
    }
}

static int sign_of_order(buffer *order)
{
    SCOPED_MEMORY int32_t *next = duplicate(on_host(order, READ), order->count, sizeof *next);
    int sign = 1;
    for (int32_t i = 0; next && i < order->count; i++)
        for (; next[i] != i; sign = -sign) {
            const int32_t j = next[i];
            next[i] = next[j];
            next[j] = j;
        }
    return sign;
}

void link_blocks(const assembly_tree *tree, list *own_blocks, const list *own_names,
                 block_factors *made, double *log_determinant, int *sign)
{
    const int64_t before = comm_sum_before(own_names->count);
    FOR_ITEMS(fresh_block, one, own_blocks) one->first_name += before;
    SCOPED(list) fresh = comm_gather_lists(own_blocks, sizeof(fresh_block));
    SCOPED(list) names = comm_gather_lists(own_names, sizeof(int32_t));
    if (failed()) return;
    qsort(fresh.items, fresh.count, sizeof(fresh_block), compare_blocks);
    find_parents(tree, fresh.items, (int32_t)fresh.count, made);
    for (int side = ROWS; side <= side_kept(made, COLUMNS) && !failed(); side++)
        find_places(tree, fresh.items, names.items, side, made);
    *log_determinant = 0;
    *sign = made->is_symmetric || failed()
                ? 1
                : sign_of_order(&made->pivots[ROWS]) * sign_of_order(&made->pivots[COLUMNS]);
    FOR_ITEMS(const fresh_block, one, &fresh) {
        *log_determinant += one->log_size;
        if (one->negatives % 2) *sign = -*sign;
    }
}

void block_factors_free(block_factors *of)
{
    list_free(&of->blocks);
    for (int side = ROWS; side <= COLUMNS; side++)
        FREE_BUFFERS(&of->pivots[side], &of->places[side], &of->scales[side]);
    factor_store_free(&of->store);
    *of = (block_factors){0};
}
