#include "io/pieces.h"

#include <math.h>

enum { PIECE = 1 << 18 };

static box transposed(box of)
{
    return (box){{of.start[1], of.start[0]}, {of.sizes[1], of.sizes[0], 1, 1}};
}

static void transpose(void *elements, box part, size_t size)
{
    const int64_t rows = part.sizes[0], columns = part.sizes[1];
    SCOPED_MEMORY void *copy = duplicate(elements, rows * columns, size);
    for (int64_t at = 0; copy && at < rows * columns; at++) {
        const int64_t from = at % rows * columns + at / rows;
        if (size == sizeof(uint32_t))
            ((uint32_t *)elements)[at] = ((const uint32_t *)copy)[from];
        else
            ((uint64_t *)elements)[at] = ((const uint64_t *)copy)[from];
    }
}

bool next_piece(piece_walk *walk)
{
    dense *array = walk->array;
    const int64_t total = shape_count(array->shape), done = walk->flat.first + walk->flat.count;
    const size_t size = element_size(array->type);
    if (!walk->elements && comm_rank() == 0) walk->elements = allocate(least(total, PIECE), size);
    if (!all_ok() || done == total || (done && stop_if_asked(walk->run))) return false;
    report_progress(walk->run, "%ld of %ld elements", done, total);

    const bool turns = walk->by_columns && array->shape.axes == 2;
    const box whole = whole_box(array->shape);
    box boxes[MOST_RANGE_BOXES];
    boxes_within(turns ? transposed(whole) : whole, (range){done, least(total - done, PIECE)},
                 boxes);
    const box part = turns ? transposed(*boxes) : *boxes;
    SCOPED(layout) wanted = {0};
    layout_add(&wanted, part, 0);
    redistribute(&array->layout, on_host(&array->data, READ), &wanted, walk->elements, size);
    walk->flat = (range){done, box_count(part)};
    if (failed() || !walk->elements) return !failed();
    if (turns) transpose(walk->elements, part, size);
    for (int64_t i = 0; array->has_fill && array->type != INT64 && i < walk->flat.count; i++)
        if (element_at(walk->elements, array->type, i) == array->fill)
            set_element(walk->elements, array->type, i, NAN);
    return true;
}

void piece_walk_free(piece_walk *of) { release(of->elements); }
