/* Moves a dense array between layouts. Each overlap of an old box and a new one is one message,
 * described by an MPI datatype, so nothing is packed and no memory is needed beyond the result. */
#include "data/layout.h"

#include <string.h>

/* A part of a box, in the memory that holds the box. */
typedef struct {
    char *first;
    int64_t sizes[MOST_AXES], strides[MOST_AXES]; /* the last axis counts contiguous bytes */
} window;

typedef struct {
    window window;
    int peer;
    bool sending;
} transfer;

/* The array's own axes are moved to the end, and sizes along the last become bytes. */
static window window_of(char *memory, box holder, box part, int axes, size_t size)
{
    window made = {.first = memory, .sizes = {1, 1, 1, 1}};
    int64_t stride = (int64_t)size;
    for (int axis = axes - 1; axis >= 0; axis--) {
        made.first += (part.start[axis] - holder.start[axis]) * stride;
        made.sizes[axis + MOST_AXES - axes] = part.sizes[axis];
        made.strides[axis + MOST_AXES - axes] = stride;
        stride *= holder.sizes[axis];
    }
    made.sizes[MOST_AXES - 1] *= (int64_t)size;
    made.strides[MOST_AXES - 1] = 1;
    return made;
}

static void copy_window(window to, window from)
{
    for (int64_t i = 0; i < to.sizes[0]; i++)
        for (int64_t j = 0; j < to.sizes[1]; j++)
            for (int64_t k = 0; k < to.sizes[2]; k++)
                memcpy(to.first + i * to.strides[0] + j * to.strides[1] + k * to.strides[2],
                       from.first + i * from.strides[0] + j * from.strides[1] + k * from.strides[2],
                       to.sizes[3]);
}

/* Halves a window until it fits a message. Both ends halve alike, having the same sizes. */
static void add_transfer(list *transfers, transfer whole)
{
    window *part = &whole.window;
    if (part->sizes[0] * part->sizes[1] * part->sizes[2] * part->sizes[3] <= LARGEST_MESSAGE) {
        LIST_APPEND(transfers, transfer, *part, whole.peer, whole.sending);
        return;
    }
    int axis = 0;
    while (part->sizes[axis] == 1) axis++;
    const int64_t size = part->sizes[axis], half = size / 2;
    part->sizes[axis] = half;
    add_transfer(transfers, whole);
    part->sizes[axis] = size - half;
    part->first += half * part->strides[axis];
    add_transfer(transfers, whole);
}

static void start_transfer(const transfer *one, MPI_Request *request)
{
    const window *part = &one->window;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_contiguous((int)part->sizes[MOST_AXES - 1], MPI_BYTE, &type);
    for (int axis = MOST_AXES - 2; axis >= 0; axis--) {
        if (part->sizes[axis] == 1) continue;
        MPI_Datatype inner = type;
        MPI_Type_create_hvector((int)part->sizes[axis], 1, part->strides[axis], inner, &type);
        MPI_Type_free(&inner);
    }
    MPI_Type_commit(&type);
    if (one->sending)
        MPI_Isend(part->first, 1, type, one->peer, TAG_REDISTRIBUTION, MPI_COMM_WORLD, request);
    else
        MPI_Irecv(part->first, 1, type, one->peer, TAG_REDISTRIBUTION, MPI_COMM_WORLD, request);
    MPI_Type_free(&type);
}

/* The axes up to the last along which either box extends. */
static int axes_in_use(box a, box b)
{
    int axes = MOST_AXES;
    while (axes > 1 && a.sizes[axes - 1] == 1 && b.sizes[axes - 1] == 1) axes--;
    return axes;
}

/* This rank's boxes of a layout: where each is in the list, and in memory. */
typedef struct {
    int64_t index;
    char *memory;
} held_box;

static list held_boxes(const layout *of, char *memory, size_t size)
{
    const placed_box *boxes = of->boxes.items;
    list held = {0};
    for (int64_t i = 0; i < of->boxes.count && !failed(); i++) {
        if (boxes[i].rank != comm_rank()) continue;
        LIST_APPEND(&held, held_box, i, memory);
        if (memory) memory += box_count(boxes[i].box) * size;
    }
    return held;
}

int64_t redistribute(const layout *from, const void *source, const layout *to, void *target,
                     size_t size)
{
    SCOPED(list) transfers = {0};
    SCOPED(list) sources = held_boxes(from, (char *)source, size);
    SCOPED(list) targets = held_boxes(to, target, size);
    const placed_box *old = from->boxes.items, *new = to->boxes.items;
    const held_box *have = sources.items, *want = targets.items;
    int64_t received = 0;

    /* Both ends of a pair list its messages by old box, then by new box, so they match. A rank
     * looks only at pairs that include a box of its own. */
    for (int64_t i = 0, next_had = 0; i < from->boxes.count && !failed(); i++) {
        char *had = old[i].rank == comm_rank() ? have[next_had++].memory : NULL;
        const int64_t pairs = had ? to->boxes.count : targets.count;
        for (int64_t pair = 0, next_wanted = 0; pair < pairs; pair++) {
            const placed_box *goal = &new[had ? pair : want[pair].index];
            char *wanted = goal->rank == comm_rank() ? want[next_wanted++].memory : NULL;
            const box part = box_intersection(old[i].box, goal->box);
            if (!box_count(part)) continue;
            const int axes = axes_in_use(old[i].box, goal->box);
            const window near = had ? window_of(had, old[i].box, part, axes, size)
                                    : window_of(wanted, goal->box, part, axes, size);
            if (had && wanted)
                copy_window(window_of(wanted, goal->box, part, axes, size), near);
            else
                add_transfer(&transfers, (transfer){near, (int)(had ? goal->rank : old[i].rank),
                                                    .sending = had != NULL});
            if (!had) received += box_count(part);
        }
    }

    SCOPED_MEMORY MPI_Request *requests = allocate(transfers.count, sizeof(MPI_Request));
    if (!all_ok()) return 0;
    for (int64_t i = 0; i < transfers.count; i++)
        start_transfer((transfer *)transfers.items + i, &requests[i]);
    MPI_Waitall((int)transfers.count, requests, MPI_STATUSES_IGNORE);
    return received;
}
