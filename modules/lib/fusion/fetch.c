#include "fusion/fetch.h"

#include <string.h>

array_window window_on_box(void *data, element_type type, int64_t offset, box stored)
{
    array_window made = {data, type, offset};
    for (int64_t axis = MOST_AXES - 1, stride = 1; axis >= 0; stride *= stored.sizes[axis--]) {
        made.strides[axis] = stride;
        made.first -= stored.start[axis] * stride;
    }
    return made;
}

array_window window_through(array_window of, view how, box part)
{
    array_window made = {of.data, of.type, of.first};
    for (int axis = 0; axis < MOST_AXES; axis++) {
        made.first += how.start[axis] * of.strides[axis];
        if (how.axis[axis] == NO_AXIS) continue;
        made.strides[how.axis[axis]] += how.step[axis] * of.strides[axis];
        made.first += how.step[axis] * of.strides[axis] * part.start[how.axis[axis]];
    }
    return made;
}

void fetch_free(fetch *of)
{
    release(of->boxes);
    buffer_free(&of->room);
    redistribution_free(&of->moves);
    *of = (fetch){0};
}

/* Leaves the boxes that their ranks do not hold. */
static layout absent_boxes(fetch *of, const box *wanted)
{
    SCOPED_MEMORY bool *is_held = allocate_zeroed(comm_size(), sizeof *is_held);
    if (!is_held) return (layout){0};
    int64_t offset = 0;
    of->is_in_place = false;
    FOR_ITEMS(const placed_box, one, &of->from->layout.boxes) {
        const bool contains =
            box_count(wanted[one->rank]) && box_contains(one->box, wanted[one->rank]);
        is_held[one->rank] |= contains;
        if (one->rank != comm_rank()) continue;
        if (contains) of->window = window_on_box(NULL, of->window.type, offset, one->box);
        of->is_in_place |= contains;
        offset += box_count(one->box);
    }
    layout absent = {0};
    for (int rank = 0; rank < comm_size(); rank++)
        if (!is_held[rank]) layout_add(&absent, wanted[rank], rank);
    return absent;
}

void fetch_prepare(fetch *of, holding *from, element_type type, const box *wanted, bool streams)
{
    const size_t bytes = comm_size() * sizeof *wanted;
    of->is_fresh = !of->boxes || memcmp(of->boxes, wanted, bytes) != 0;
    if (!of->boxes) of->boxes = allocate(comm_size(), sizeof *wanted);
    if (failed() || !of->is_fresh) return;
    memcpy(of->boxes, wanted, bytes);
    of->from = from;
    of->window.type = type;

    SCOPED(layout) absent = absent_boxes(of, wanted);
    const box own = wanted[comm_rank()];
    if (of->is_in_place && streams && !from->data->valid_on_device) {
        of->is_in_place = false;
        layout_add(&absent, own, comm_rank());
    }
    redistribution_free(&of->moves);
    of->moves = absent.boxes.count ? redistribution_of(&from->layout, &absent, element_size(type))
                                   : (redistribution){0};
    if (of->moves.messages.messages.count || of->moves.copies.count) on_host(from->data, READ);
    if (of->is_in_place) return;
    if (of->room.count != box_count(own)) {
        buffer_free(&of->room);
        of->room = buffer_of(box_count(own), element_size(type));
    }
    on_host(&of->room, WRITE);
    of->window = window_on_box(NULL, type, 0, own);
}

void fetch_finish(fetch *of)
{
    if (!of->is_fresh) return;
    redistribution_begin(&of->moves, of->from->data->host, of->room.host);
    redistribution_end(&of->moves);
    of->words_received +=
        of->moves.messages.incoming_bytes / (int64_t)element_size(of->window.type);
    of->window.data = on_device(of->is_in_place ? of->from->data : &of->room, READ);
}
