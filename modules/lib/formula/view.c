#include "formula/view.h"

#include <stdlib.h>
#include <string.h>

view view_of_origin(void) { return (view){{NO_AXIS, NO_AXIS, NO_AXIS, NO_AXIS}}; }

void view_follow(view *of, int seen_axis, int64_t viewer_axis, int64_t start, int64_t step)
{
    of->axis[seen_axis] = viewer_axis;
    of->start[seen_axis] = start;
    of->step[seen_axis] = viewer_axis == NO_AXIS ? 0 : step;
}

view view_tidied(view of, shape seen, shape viewer)
{
    for (int axis = 0; axis < seen.axes; axis++)
        if (of.axis[axis] != NO_AXIS && (seen.sizes[axis] == 1 || viewer.sizes[of.axis[axis]] == 1))
            view_follow(&of, axis, NO_AXIS, of.start[axis], 0);
    return of;
}

view broadcast_view(shape seen, shape viewer)
{
    view made = view_of_origin();
    for (int axis = 0; axis < seen.axes; axis++)
        view_follow(&made, axis, axis + viewer.axes - seen.axes, 0, 1);
    return view_tidied(made, seen, viewer);
}

view view_through(view outer, view inner)
{
    for (int axis = 0; axis < MOST_AXES; axis++) {
        const int64_t middle = inner.axis[axis], step = inner.step[axis];
        if (middle != NO_AXIS)
            view_follow(&inner, axis, outer.axis[middle],
                        inner.start[axis] + step * outer.start[middle], step * outer.step[middle]);
    }
    return inner;
}

bool views_equal(view a, view b) { return memcmp(&a, &b, sizeof a) == 0; }

bool view_uses_axis(view of, int viewer_axis)
{
    bool uses = false;
    for (int axis = 0; axis < MOST_AXES; axis++) uses |= of.axis[axis] == viewer_axis;
    return uses;
}

bool view_keeps_order(view of, shape seen, shape viewer)
{
    int64_t last = NO_AXIS;
    for (int axis = 0; axis < seen.axes; axis++) {
        if (seen.sizes[axis] == 1) continue;
        if (of.axis[axis] <= last || of.step[axis] != 1 ||
            viewer.sizes[of.axis[axis]] != seen.sizes[axis])
            return false;
        last = of.axis[axis];
    }
    return shape_count(seen) == shape_count(viewer);
}

double view_repeats(view of, shape viewer)
{
    double repeats = 1;
    for (int axis = 0; axis < viewer.axes; axis++)
        if (!view_uses_axis(of, axis)) repeats *= (double)viewer.sizes[axis];
    return repeats;
}

box view_bounds(view of, box part)
{
    box seen = {0};
    for (int axis = 0; axis < MOST_AXES && box_count(part); axis++) {
        const bool follows = of.axis[axis] != NO_AXIS;
        const int64_t first =
            of.start[axis] + (follows ? of.step[axis] * part.start[of.axis[axis]] : 0);
        const int64_t reach = follows ? of.step[axis] * (part.sizes[of.axis[axis]] - 1) : 0;
        seen.start[axis] = least(first, first + reach);
        seen.sizes[axis] = labs(reach) + 1;
    }
    return seen;
}
