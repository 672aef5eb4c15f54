/* How one array looks into another. Slices, transposes, new axes and broadcasting are all views. */
#pragma once

#include "core/shape.h"

enum { NO_AXIS = -1 };

/* Along each of its axes, the array that is seen is at start + step i, where i is the viewer's
 * index along `axis`. Axes of size 1 follow none and are followed by none, so equal views have
 * equal bytes. */
typedef struct {
    int64_t axis[MOST_AXES], start[MOST_AXES], step[MOST_AXES];
} view;

view view_of_origin(void);
void view_follow(view *of, int seen_axis, int64_t viewer_axis, int64_t start, int64_t step);
view view_tidied(view of, shape seen, shape viewer);

/* NumPy's, which matches the last axes. Between equal shapes it is the identity. */
view broadcast_view(shape seen, shape viewer);

/* What `outer`'s viewer sees of the array that `inner` looks into. */
view view_through(view outer, view inner);

bool views_equal(view a, view b);
bool view_uses_axis(view of, int viewer_axis);

/* Whether the viewer has all the elements, in their order. */
bool view_keeps_order(view of, shape seen, shape viewer);

/* How often the viewer repeats each element that it sees. */
double view_repeats(view of, shape viewer);

/* The least box around all that a box of the viewer sees. */
box view_bounds(view of, box part);
