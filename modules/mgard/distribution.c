#include "mgard/distribution.h"

int64_t most_nodes_held(shape whole, int ranks)
{
    return least(divide_up(shape_count(cut_of(whole).counts), ranks) *
                     grid_count(largest_grid(whole)),
                 shape_count(whole));
}

double gathered_bytes(const dense *field, int ranks)
{
    return ranks > 1
               ? (double)most_nodes_held(field->shape, ranks) * (double)element_size(field->type)
               : 0;
}

int boxes_of_rank(box blocks, int rank, box boxes[MOST_RANGE_BOXES])
{
    return boxes_within(blocks, share_of(box_count(blocks), rank, comm_size()), boxes);
}

layout layout_of_blocks(const block_cut *cut)
{
    layout made = {0};
    for (int rank = 0; rank < comm_size(); rank++) {
        box boxes[MOST_RANGE_BOXES];
        const int count = boxes_of_rank(whole_box(cut->counts), rank, boxes);
        for (int i = 0; i < count; i++) layout_add(&made, nodes_of(cut, boxes[i]), rank);
    }
    return made;
}

lattice lattice_of_part(const layout *held, void *data, element_type type, box part,
                        const int axes[CODEC_AXES])
{
    char *first = data;
    const placed_box *holder = held->boxes.items;
    for (; holder->rank != comm_rank() || !box_count(box_intersection(holder->box, part)); holder++)
        if (holder->rank == comm_rank()) first += box_count(holder->box) * element_size(type);
    const int64_t *sizes = holder->box.sizes;
    const lattice plain =
        whole_lattice(first, type, (grid){{sizes[0], sizes[1], sizes[2], sizes[3]}});
    lattice made = plain;
    for (int k = 0; k < CODEC_AXES; k++) {
        made.axes[k] = plain.axes[axes[k]];
        made.axes[k].start = part.start[axes[k]] - holder->box.start[axes[k]];
    }
    return made;
}
