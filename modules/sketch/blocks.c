#include "sketch/blocks.h"

#include "sketch/demand.h"

block *new_block(const sketch_run *in, const event *of, int64_t count)
{
    block *made = allocate_zeroed(1, sizeof *made);
    if (!made) return NULL;
    const element_type type = (element_type)form_at(in->plan, of->form).type;
    *made = (block){&made->own,
                    {DENSE, .dense = {type, stored_shape(shape_at(in->plan, of->form, in->at)),
                                      .data = buffer_of(count, element_size(type))}},
                    1};
    if (!of->is_global) layout_add(&made->own.dense.layout, whole_box(made->own.dense.shape), 0);
    return made;
}

block *share_block(block *of)
{
    if (of) of->holders++;
    return of;
}

void release_block(block *of)
{
    if (!of || --of->holders) return;
    value_free(&of->own);
    release(of);
}

buffer data_for_good(const sketch_run *in, int32_t index, int32_t reader)
{
    block *of = in->blocks[index];
    const bool is_spent =
        of->holders == 1 && of->value == &of->own && event_at(in->plan, index)->last_use == reader;
    return (is_spent ? buffer_take : buffer_copy)(&of->value->dense.data);
}

int64_t own_elements(const sketch_run *in, const event *of)
{
    const int64_t count = shape_count(shape_at(in->plan, of->form, in->at));
    if (of->kind == SCATTERED_FOLD && is_among(in, of->needed, in->at))
        return share_of(count, in->at.at[of->axis], in->plan->grid.sizes[of->axis]).count;
    return is_among(in, of->needed, in->at) ? count : 0;
}

block *split_value(sketch_run *in, const event *of)
{
    const rank_grid *grid = &in->plan->grid;
    block *source = in->blocks[operands_of(in->plan, of)->event];
    dense *whole = &source->value->dense;
    SCOPED(layout) wanted = {0};
    for (int rank = 0; rank < comm_size(); rank++) {
        const grid_point point = point_of_rank(grid, rank);
        if (is_among(in, of->needed, point))
            layout_add(&wanted, box_of_cuts(grid, whole->shape, of->cuts, point), rank);
    }
    if (comm_size() == 1 && layouts_equal(&wanted, &whole->layout)) return share_block(source);
    block *made = new_block(in, of, 0);
    if (!all_ok()) return made;
    buffer *data = &made->own.dense.data, *found = dense_data_in(whole, &wanted, data);
    if (found != data) *data = buffer_copy(found);
    return made;
}

/* Where the blocks start along an axis of the whole, by their positions in the grid. */
static int64_t *block_starts(const sketch_run *in, const event *join, int axis)
{
    const int along = (int)join->cuts.along[axis];
    const int64_t count = along == NO_AXIS ? 1 : in->plan->grid.sizes[along];
    int64_t *starts = allocate_zeroed(count, sizeof *starts);
    for (int64_t k = 1; k < count && starts; k++) {
        const shape before = shape_at(in->plan, operands_of(in->plan, join)->form,
                                      moved_to((grid_point){0}, along, k - 1));
        starts[k] = starts[k - 1] + stored_shape(before).sizes[axis];
    }
    return starts;
}

static layout layout_of_join(sketch_run *in, const event *join)
{
    const rank_grid *grid = &in->plan->grid;
    const table_id holders = holders_of(in->plan, join);
    int64_t *starts[MOST_AXES];
    for (int axis = 0; axis < MOST_AXES; axis++) starts[axis] = block_starts(in, join, axis);
    layout made = {0};
    for (int rank = 0; rank < comm_size() && !failed(); rank++) {
        const grid_point point = point_of_rank(grid, rank);
        if (!is_among(in, holders, point)) continue;
        box own = whole_box(shape_at(in->plan, operands_of(in->plan, join)->form, point)),
            pieces[MOST_RANGE_BOXES] = {0};
        for (int axis = 0; axis < MOST_AXES; axis++)
            if (join->cuts.along[axis] != NO_AXIS)
                own.start[axis] = starts[axis][point.at[join->cuts.along[axis]]];
        const range held = join->axis == NO_AXIS ? (range){0, box_count(own)}
                                                 : share_of(box_count(own), point.at[join->axis],
                                                            grid->sizes[join->axis]);
        const int count = held.count ? boxes_within(own, held, pieces) : 0;
        FOR_ALL(piece, pieces, count) layout_add(&made, *piece, rank);
    }
    FOR_ALL(one, starts, MOST_AXES) release(*one);
    return made;
}

/* The whole is the blocks where they lie. */
block *join_blocks(sketch_run *in, int32_t index)
{
    const event *join = event_at(in->plan, index);
    block *made = new_block(in, join, 0);
    if (!made) return NULL;
    dense *whole = &made->own.dense;
    whole->layout = layout_of_join(in, join);
    if (layout_count(&whole->layout, comm_rank()))
        whole->data = data_for_good(in, operands_of(in->plan, join)->event, index);
    return made;
}

block *earlier_block(sketch_run *in, const event *of)
{
    block *made = new_block(in, of, 0);
    if (made) made->value = form_at(in->plan, of->form).earlier;
    return made;
}
