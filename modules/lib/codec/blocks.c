#include "codec/blocks.h"

enum { MOST_BLOCK_NODES = 1 << 21, SHORT_ROW = 16 };

/* A remainder of up to an eighth of a side joins the block before it. */
static block_cut with_counts(block_cut cut)
{
    cut.counts = (shape){CODEC_AXES, {1, 1, 1, 1}};
    for (int axis = 0; axis < cut.whole.axes; axis++) {
        const int64_t side = greatest(cut.sides[axis], 1);
        cut.counts.sizes[axis] = greatest(divide_up(cut.whole.sizes[axis] - side / 8, side), 1);
    }
    return cut;
}

static double nodes_in_block(const block_cut *cut)
{
    double nodes = 1;
    for (int axis = 0; axis < cut->whole.axes; axis++)
        nodes *= (double)least(cut->sides[axis], cut->whole.sizes[axis]);
    return nodes;
}

/* The longest side is halved, the earliest of equals, until a block is small enough. */
block_cut cut_of(shape whole)
{
    block_cut cut = {whole, {1, 1, 1, 1}};
    for (int axis = 0; axis < whole.axes; axis++)
        while (cut.sides[axis] < whole.sizes[axis]) cut.sides[axis] *= 2;
    while (nodes_in_block(&cut) > MOST_BLOCK_NODES) {
        int longest = 0;
        for (int axis = 1; axis < whole.axes; axis++)
            if (cut.sides[axis] > cut.sides[longest]) longest = axis;
        cut.sides[longest] /= 2;
    }
    return with_counts(cut);
}

bool cut_with(block_cut *made, shape whole, const int64_t *sides)
{
    *made = (block_cut){whole, {1, 1, 1, 1}};
    for (int axis = 0; axis < whole.axes; axis++) {
        made->sides[axis] = sides[axis];
        if (sides[axis] < 1 || sides[axis] > MOST_BLOCK_NODES || sides[axis] & (sides[axis] - 1))
            return false;
    }
    *made = with_counts(*made);
    return nodes_in_block(made) <= MOST_BLOCK_NODES;
}

int64_t longest_side(const block_cut *cut, int axis)
{
    const int64_t side = cut->sides[axis], before_last = cut->counts.sizes[axis] - 1;
    return greatest(before_last ? side : 0, cut->whole.sizes[axis] - before_last * side);
}

box blocks_meeting(const block_cut *cut, box nodes)
{
    box blocks;
    for (int axis = 0; axis < CODEC_AXES; axis++) {
        const int64_t final = cut->counts.sizes[axis] - 1, side = cut->sides[axis];
        blocks.start[axis] = least(nodes.start[axis] / side, final);
        blocks.sizes[axis] = least((nodes.start[axis] + nodes.sizes[axis] - 1) / side, final) + 1 -
                             blocks.start[axis];
    }
    return blocks;
}

box nodes_of(const block_cut *cut, box blocks)
{
    box nodes = whole_box(cut->whole);
    for (int axis = 0; axis < CODEC_AXES; axis++) {
        const int64_t end = blocks.start[axis] + blocks.sizes[axis];
        nodes.start[axis] = blocks.start[axis] * cut->sides[axis];
        if (end < cut->counts.sizes[axis]) nodes.sizes[axis] = end * cut->sides[axis];
        nodes.sizes[axis] -= nodes.start[axis];
    }
    return nodes;
}

static void orient(block *of)
{
    const int64_t *sizes = of->nodes.sizes;
    int count = 0, longest = 0;
    for (int is_long = 0; is_long < 2; is_long++)
        for (int axis = 0; axis < CODEC_AXES; axis++)
            if ((sizes[axis] > 1) == is_long) of->axes[count++] = axis;
    for (int k = 0; k < CODEC_AXES; k++)
        if (sizes[of->axes[k]] >= sizes[of->axes[longest]]) longest = k;
    if (sizes[of->axes[LAST]] < SHORT_ROW) {
        const int moved = of->axes[longest];
        for (int k = longest; k < LAST; k++) of->axes[k] = of->axes[k + 1];
        of->axes[LAST] = moved;
    }
    for (int k = 0; k < CODEC_AXES; k++) of->grid.sizes[k] = sizes[of->axes[k]];
}

grid largest_grid(shape whole)
{
    const block_cut cut = cut_of(whole);
    block largest = {.nodes = whole_box(whole)};
    for (int axis = 0; axis < whole.axes; axis++)
        largest.nodes.sizes[axis] = longest_side(&cut, axis);
    orient(&largest);
    return largest.grid;
}

block block_in(const block_cut *cut, box blocks, int64_t i)
{
    box one = {.sizes = {1, 1, 1, 1}};
    for (int axis = LAST; axis >= 0; i /= blocks.sizes[axis--])
        one.start[axis] = blocks.start[axis] + i % blocks.sizes[axis];
    block made = {.nodes = nodes_of(cut, one)};
    for (int axis = 0; axis < CODEC_AXES; axis++)
        made.number = made.number * cut->counts.sizes[axis] + one.start[axis];
    orient(&made);
    return made;
}
