#include "mgard/field_blocks.h"

#include <math.h>

/* Long turns read a chunked file's chunks fewer times, and short ones answer a signal sooner. */
static const double MOST_TURN_BYTES = 1 << 30;

/* The pool takes half of the memory, and a turn's streams may be as large as its blocks. */
static const double TURN_SHARE = 1.0 / 6;

static double block_bytes(const dense *field)
{
    return (double)grid_count(largest_grid(field->shape)) * (double)element_size(field->type);
}

double held_bytes(const dense *field, int ranks)
{
    return field->is_streamed ? 2 * block_bytes(field) : gathered_bytes(field, ranks);
}

void gather_blocks(field_blocks *of)
{
    of->held = layout_of_blocks(&of->cut);
    buffer *data = dense_data_in(of->field, &of->held, &of->spare);
    of->data = on_device(data, READ);
    of->count = data->count;
}

void size_turns(field_blocks *of)
{
    const double room = memory_left();
    const double bytes = fmin(room * TURN_SHARE, MOST_TURN_BYTES);
    of->blocks_a_turn = greatest(comm_min((int64_t)(bytes / block_bytes(of->field))), 1);
}

void fetch_blocks(field_blocks *of, range blocks)
{
    box boxes[MOST_RANGE_BOXES];
    const int count = boxes_within(whole_box(of->cut.counts), blocks, boxes);
    layout_free(&of->held);
    for (int i = 0; i < count; i++)
        layout_add(&of->held, nodes_of(&of->cut, boxes[i]), comm_rank());
    of->count = layout_count(&of->held, comm_rank());
    const size_t size = element_size(of->field->type);
    buffer_room(&of->spare, of->count, size);
    char *next = on_host(&of->spare, WRITE);
    box_source *source = of->field->source;
    FOR_ITEMS(const placed_box, part, &of->held.boxes) {
        if (failed()) break;
        source->read(source, part->box, next);
        next += box_count(part->box) * size;
    }
    of->data = on_device(&of->spare, READ);
}

typedef struct {
    field_blocks *blocks;
    extremes found;
} range_search;

static void search_turn(void *shared, range turn)
{
    range_search *search = shared;
    field_blocks *blocks = search->blocks;
    fetch_blocks(blocks, turn);
    const extremes more =
        find_extremes(blocks->data, blocks->field->type, blocks->count, fill_or_nan(blocks->field));
    search->found = joined_extremes(search->found, more);
}

extremes extremes_of_field(field_blocks *of, context *run)
{
    dense *field = of->field;
    if (!field->is_streamed) {
        of->data = on_device(&field->data, READ);
        of->count = field->data.count;
        return find_extremes(of->data, field->type, of->count, fill_or_nan(field));
    }
    range_search search = {of, {INFINITY, -INFINITY}};
    work_through_blocks(
        &of->cut, whole_box(of->cut.counts), (block_pool){1},
        (block_task){.before_turn = search_turn, .blocks_a_turn = of->blocks_a_turn}, &search, run);
    return search.found;
}

void field_blocks_free(field_blocks *of)
{
    layout_free(&of->held);
    buffer_free(&of->spare);
}
