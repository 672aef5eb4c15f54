/* Each overlap of an old box and a new one is one message, so no memory is needed beyond the
 * result. */
#include "data/redistribute.h"

#include <string.h>

typedef struct {
    byte_window to, from;
} local_copy;

/* A part of a box that lies at `offset`. The array's own axes are moved to the end. */
static byte_window window_of(int64_t offset, box holder, box part, int axes, size_t size)
{
    byte_window made = {.offset = offset, .sizes = {1, 1, 1, 1}};
    int64_t stride = (int64_t)size;
    for (int axis = axes - 1; axis >= 0; axis--) {
        made.offset += (part.start[axis] - holder.start[axis]) * stride;
        made.sizes[axis + MOST_AXES - axes] = part.sizes[axis];
        made.strides[axis + MOST_AXES - axes] = stride;
        stride *= holder.sizes[axis];
    }
    made.sizes[MOST_AXES - 1] *= (int64_t)size;
    made.strides[MOST_AXES - 1] = 1;
    return made;
}

static int64_t stretch_at(const byte_window *of, int64_t i, int64_t j, int64_t k)
{
    return of->offset + i * of->strides[0] + j * of->strides[1] + k * of->strides[2];
}

static void copy_window(local_copy one, const char *source, char *target)
{
    const int64_t *sizes = one.to.sizes;
    for (int64_t i = 0; i < sizes[0]; i++)
        for (int64_t j = 0; j < sizes[1]; j++)
            for (int64_t k = 0; k < sizes[2]; k++)
                memcpy(target + stretch_at(&one.to, i, j, k),
                       source + stretch_at(&one.from, i, j, k), sizes[3]);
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
    int64_t index, offset;
} held_box;

static list held_boxes(const layout *of, size_t size)
{
    const placed_box *boxes = of->boxes.items;
    list held = {0};
    for (int64_t i = 0, offset = 0; i < of->boxes.count && !failed(); i++) {
        if (boxes[i].rank != comm_rank()) continue;
        LIST_APPEND(&held, held_box, i, offset);
        offset += box_count(boxes[i].box) * (int64_t)size;
    }
    return held;
}

/* An offset counts only for a box of this rank. */
static void add_overlap(redistribution *plan, const placed_box *old, int64_t old_offset,
                        const placed_box *new, int64_t new_offset, size_t size)
{
    const box part = box_intersection(old->box, new->box);
    if (!box_count(part)) return;
    const int axes = axes_in_use(old->box, new->box);
    const byte_window from = window_of(old_offset, old->box, part, axes, size);
    const byte_window to = window_of(new_offset, new->box, part, axes, size);
    if (old->rank == new->rank)
        LIST_APPEND(&plan->copies, local_copy, to, from);
    else if (old->rank == comm_rank())
        exchange_add_window(&plan->messages, SEND, (int)new->rank, from);
    else
        exchange_add_window(&plan->messages, RECEIVE, (int)old->rank, to);
}

/* Both ends of a pair list its messages by old box, then by new box, so they match. A rank looks
 * only at pairs that include a box of its own. */
redistribution redistribution_of(const layout *from, const layout *to, size_t size)
{
    redistribution plan = {{TAG_REDISTRIBUTION}};
    SCOPED(list) sources = held_boxes(from, size);
    SCOPED(list) targets = held_boxes(to, size);
    const placed_box *old = from->boxes.items, *new = to->boxes.items;
    const held_box *have = sources.items, *want = targets.items;
    for (int64_t i = 0; i < from->boxes.count && !failed(); i++) {
        const bool is_own = old[i].rank == comm_rank();
        const int64_t old_offset = is_own ? have++->offset : 0;
        const int64_t pairs = is_own ? to->boxes.count : targets.count;
        for (int64_t pair = 0, next_wanted = 0; pair < pairs; pair++) {
            const placed_box *goal = &new[is_own ? pair : want[pair].index];
            const int64_t new_offset = goal->rank == comm_rank() ? want[next_wanted++].offset : 0;
            add_overlap(&plan, &old[i], old_offset, goal, new_offset, size);
        }
    }
    return plan;
}

void redistribution_free(redistribution *plan)
{
    exchange_free(&plan->messages);
    list_free(&plan->copies);
}

void redistribution_begin(redistribution *plan, const void *source, void *target)
{
    exchange_begin(&plan->messages, source, target);
    for (int64_t i = 0; i < plan->copies.count; i++)
        copy_window(((local_copy *)plan->copies.items)[i], source, target);
}

void redistribution_end(redistribution *plan) { exchange_end(&plan->messages); }

int64_t redistribute(const layout *from, const void *source, const layout *to, void *target,
                     size_t size)
{
    SCOPED(redistribution) plan = redistribution_of(from, to, size);
    if (!all_ok()) return 0;
    redistribution_begin(&plan, source, target);
    redistribution_end(&plan);
    return plan.messages.incoming_bytes / (int64_t)size;
}
