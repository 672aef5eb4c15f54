/* Each movement has two sets of messages: those that can go at once, and those that pass on what
 * the first have brought. Blocks are on the host only while they travel. */
#include "sketch/transfers.h"

#include "sketch/demand.h"
#include "sketch/traffic.h"

#include <string.h>

typedef struct {
    int32_t index;
    const event *event;
    int64_t position, size; /* along its axis */
    block *source, *result;
    exchange first, onward;
    buffer terms; /* of a fold: [term_count][the result's elements] */
    int64_t term_count;
    bool has_begun, has_passed_on;
} transfer;

static void transfer_destroy(transfer *of)
{
    exchange_free(&of->first);
    exchange_free(&of->onward);
    buffer_free(&of->terms);
    release_block(of->source);
    release(of);
}

static buffer *data_of(block *of) { return &of->value->dense.data; }

static grid_point point_along(const sketch_run *in, const transfer *of, int64_t position)
{
    return moved_to(in->at, of->event->axis, position);
}

static void add_message(sketch_run *in, transfer *of, exchange *to, exchange_direction direction,
                        int64_t position, buffer *data, range elements)
{
    if (!elements.count) return;
    char *memory = on_host(data, direction == SEND && to == &of->first ? READ : WRITE);
    if (!memory) return;
    if (direction == RECEIVE) in->received[0] += elements.count, in->received[1]++;
    exchange_add_memory(
        to, direction, rank_of_point(&in->plan->grid, point_along(in, of, position)),
        memory + elements.first * (int64_t)data->size, elements.count * (int64_t)data->size);
}

/* The source, and then the others along the line that want its block. */
static list group_of_source(const sketch_run *in, const transfer *of, int64_t source)
{
    const grid_table sources = table_at(&in->plan->grid, of->event->sources),
                     needed = table_at(&in->plan->grid, of->event->needed);
    list members = {0};
    LIST_APPEND(&members, int64_t, source);
    for (int64_t position = 0; position < of->size; position++) {
        const grid_point point = point_along(in, of, position);
        if (position != source && entry_at(&needed, point) && entry_at(&sources, point) == source)
            LIST_APPEND(&members, int64_t, position);
    }
    return members;
}

static void send_down_tree(sketch_run *in, transfer *of, exchange *by, const list *members,
                           int64_t member, buffer *data)
{
    for (int bit = bit_length(reach_of_member(member, members->count) - 1) - 1; bit >= 0; bit--)
        add_message(in, of, by, SEND, ((int64_t *)members->items)[member + (1L << bit)], data,
                    (range){0, data->count});
}

/* A group of two is one message, and a larger one a broadcast down a binomial tree. */
static void prepare_copy(sketch_run *in, transfer *of)
{
    const int64_t source = look_up(&in->plan->grid, of->event->sources, in->at),
                  count = own_elements(in, of->event);
    of->result =
        count && source == of->position ? share_block(of->source) : new_block(in, of->event, count);
    SCOPED(list) served = group_of_source(in, of, of->position);
    if (!failed()) send_down_tree(in, of, &of->first, &served, 0, data_of(of->source));
    if (!count || source == of->position) return;
    SCOPED(list) group = group_of_source(in, of, source);
    if (failed()) return;
    const int64_t *members = group.items;
    int64_t own = 0;
    while (members[own] != of->position) own++;
    add_message(in, of, &of->first, RECEIVE, members[parent_of_member(own)], data_of(of->result),
                (range){0, count});
    send_down_tree(in, of, &of->onward, &group, own, data_of(of->result));
}

static void copy_elements(buffer *to, int64_t first, buffer *from, range elements)
{
    if (!elements.count) return;
    char *target = on_host(to, WRITE);
    const char *source = on_host(from, READ);
    if (!failed())
        memcpy(target + first * (int64_t)to->size, source + elements.first * (int64_t)to->size,
               elements.count * to->size);
}

static void prepare_scatter(sketch_run *in, transfer *of, int64_t count)
{
    const range own = share_of(count, of->position, of->size);
    of->result = new_block(in, of->event, own.count);
    of->term_count = of->size;
    of->terms = buffer_of(of->size * own.count, data_of(of->source)->size);
    copy_elements(&of->terms, of->position * own.count, data_of(of->source), own);
    for (int64_t distance = 1; distance < of->size && !failed(); distance++) {
        const int64_t other = (of->position + distance) % of->size;
        add_message(in, of, &of->first, RECEIVE, other, &of->terms,
                    (range){other * own.count, own.count});
        add_message(in, of, &of->first, SEND, other, data_of(of->source),
                    share_of(count, other, of->size));
    }
}

static void prepare_gather(sketch_run *in, transfer *of, int64_t count)
{
    const range own = share_of(count, of->position, of->size);
    const bool is_read_here = own_elements(in, of->event);
    of->result = new_block(in, of->event, is_read_here ? count : 0);
    if (is_read_here && !failed())
        copy_elements(data_of(of->result), own.first, data_of(of->source), (range){0, own.count});
    for (int64_t distance = 1; distance < of->size && !failed(); distance++) {
        const int64_t other = (of->position + distance) % of->size;
        if (is_read_here)
            add_message(in, of, &of->first, RECEIVE, other, data_of(of->result),
                        share_of(count, other, of->size));
        if (is_among(in, of->event->needed, point_along(in, of, other)))
            add_message(in, of, &of->first, SEND, other, data_of(of->source),
                        (range){0, own.count});
    }
}

static void prepare_tree(sketch_run *in, transfer *of, int64_t count)
{
    of->result = new_block(in, of->event, count);
    of->term_count = 1 + bit_length(reach_of_member(of->position, of->size) - 1);
    of->terms = buffer_of(of->term_count * count, data_of(of->source)->size);
    copy_elements(&of->terms, 0, data_of(of->source), (range){0, count});
    for (int64_t term = 1; term < of->term_count; term++)
        add_message(in, of, &of->first, RECEIVE, of->position + (1L << (term - 1)), &of->terms,
                    (range){term * count, count});
    if (of->position && !failed())
        add_message(in, of, &of->onward, SEND, parent_of_member(of->position), data_of(of->result),
                    (range){0, count});
}

/* Movements that are in flight together have different tags. */
void prepare_transfer(sketch_run *in, int32_t index)
{
    const event *own = event_at(in->plan, index);
    transfer *made = allocate_zeroed(1, sizeof *made),
             **listed =
                 made ? (transfer **)list_extend(&in->transfers, 1, sizeof(transfer *)) : NULL;
    if (!listed) return release(made);
    *listed = made;
    const exchange_tag tag =
        FIRST_SKETCH_TAG + in->movements_begun++ % (LAST_SKETCH_TAG - FIRST_SKETCH_TAG);
    *made = (transfer){index,
                       own,
                       in->at.at[own->axis],
                       in->plan->grid.sizes[own->axis],
                       share_block(in->blocks[operands_of(in->plan, own)->event]),
                       .first = {tag},
                       .onward = {tag}};
    if (own->kind == COPIED_BLOCK) {
        prepare_copy(in, made);
    } else {
        const bool takes_part =
            is_among(in, lines_through(in->plan, own->needed, own->axis), in->at);
        (own->kind == SCATTERED_FOLD    ? prepare_scatter
         : own->kind == GATHERED_PIECES ? prepare_gather
                                        : prepare_tree)(
            in, made, takes_part ? shape_count(shape_at(in->plan, own->form, in->at)) : 0);
    }
    in->blocks[index] = made->result;
}

void begin_transfers(sketch_run *in, bool are_prepared)
{
    transfer **all = (transfer **)in->transfers.items;
    while (!are_prepared && in->transfers.count && !all[in->transfers.count - 1]->has_begun)
        transfer_destroy(all[--in->transfers.count]);
    FOR_ALL(one, all, in->transfers.count) {
        if (!(*one)->has_begun) exchange_begin(&(*one)->first, NULL, NULL);
        (*one)->has_begun = true;
    }
}

/* The terms are folded in the order of the ranks. */
static void pass_on(sketch_run *in, transfer *of)
{
    buffer *result = data_of(of->result);
    const element_type type = of->result->value->dense.type;
    if (of->terms.count) {
        const array_window terms = {on_device(&of->terms, READ), type, 0, {result->count, 1}};
        const sweep over = {{of->term_count, result->count, 1, 1},
                            (fold_kind)of->event->fold,
                            1,
                            {on_device(result, WRITE), type, 0, {0, 1}}};
        if (!failed()) fold_again(&in->folds, terms, 0, &over);
        if (of->onward.messages.count) on_host(result, READ);
    }
    exchange_begin(&of->onward, NULL, NULL);
    of->has_passed_on = true;
}

void advance_transfers(sketch_run *in)
{
    FOR_ITEMS(transfer *const, one, &in->transfers) {
        if (exchange_advance(&(*one)->first) && !(*one)->has_passed_on) pass_on(in, *one);
        exchange_advance(&(*one)->onward);
    }
}

void end_transfer(sketch_run *in, int32_t index)
{
    transfer **all = (transfer **)in->transfers.items;
    int64_t kept = 0;
    FOR_ALL(one, all, in->transfers.count) {
        if ((*one)->index != index) {
            all[kept++] = *one;
            continue;
        }
        exchange_end(&(*one)->first);
        if (!(*one)->has_passed_on) pass_on(in, *one);
        exchange_end(&(*one)->onward);
        transfer_destroy(*one);
    }
    in->transfers.count = kept;
}

void end_all_transfers(sketch_run *in)
{
    while (in->transfers.count) end_transfer(in, (*(transfer **)in->transfers.items)->index);
}
