#include "data/layout.h"

#include <string.h>

void layout_add(layout *to, box part, int rank)
{
    if (box_count(part)) LIST_APPEND(&to->boxes, placed_box, part, rank);
}

void layout_add_range(layout *to, shape of, range flat, int rank)
{
    box boxes[MOST_RANGE_BOXES];
    const int count = boxes_of_range(of, flat, boxes);
    for (int i = 0; i < count; i++) layout_add(to, boxes[i], rank);
}

layout layout_of_ranges(shape of, const partition *flat)
{
    layout made = {0};
    for (int rank = 0; rank < comm_size(); rank++)
        layout_add_range(&made, of, partition_range(flat, rank), rank);
    return made;
}

layout flat_layout(shape of)
{
    const partition even = even_partition(shape_count(of));
    return layout_of_ranges(of, &even);
}

layout layout_of_rows(shape of, const partition *rows)
{
    layout made = {0};
    for (int rank = 0; rank < comm_size(); rank++) {
        const range own = partition_range(rows, rank);
        box part = whole_box(of);
        part.start[0] = own.first;
        part.sizes[0] = own.count;
        layout_add(&made, part, rank);
    }
    return made;
}

layout layout_of_copies(shape of)
{
    layout made = {0};
    for (int rank = 0; rank < comm_size(); rank++) layout_add(&made, whole_box(of), rank);
    return made;
}

int64_t layout_count(const layout *of, int rank)
{
    const placed_box *boxes = of->boxes.items;
    int64_t count = 0;
    for (int64_t i = 0; i < of->boxes.count; i++)
        if (boxes[i].rank == rank) count += box_count(boxes[i].box);
    return count;
}

layout layout_copy(const layout *of)
{
    void *boxes = duplicate(of->boxes.items, of->boxes.count, sizeof(placed_box));
    return boxes ? (layout){{boxes, of->boxes.count, of->boxes.count}} : (layout){0};
}

bool layouts_equal(const layout *a, const layout *b)
{
    const int64_t count = a->boxes.count;
    return count == b->boxes.count &&
           (!count || memcmp(a->boxes.items, b->boxes.items, count * sizeof(placed_box)) == 0);
}

void layout_free(layout *of) { list_free(&of->boxes); }
