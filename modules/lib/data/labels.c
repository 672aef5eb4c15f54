#include "data/labels.h"

#include <string.h>

node_choice all_nodes(shape of)
{
    node_choice made = {.step = 1, .counts = of};
    for (int axis = 0; axis < of.axes; axis++) made.last[axis] = of.sizes[axis] - 1;
    return made;
}

labels labels_of_nodes(const labels *of, node_choice chosen)
{
    labels made = {0};
    copy_attributes(&made.about, &of->about);
    for (int axis = 0; axis < chosen.counts.axes; axis++) {
        const axis_label *from = &of->axes[axis];
        axis_label *to = &made.axes[axis];
        const size_t size = element_size(to->type = from->type);
        copy_attributes(&to->about, &from->about);
        if (from->name) to->name = duplicate(from->name, (int64_t)strlen(from->name) + 1, 1);
        if (from->coordinates) to->coordinates = allocate(chosen.counts.sizes[axis], size);
        for (int64_t i = 0; to->coordinates && i < chosen.counts.sizes[axis]; i++) {
            const int64_t node = least(chosen.first[axis] + i * chosen.step, chosen.last[axis]);
            memcpy((char *)to->coordinates + i * size, (char *)from->coordinates + node * size,
                   size);
        }
    }
    return made;
}

void labels_adopt_axes(labels *to, const labels *from, shape sizes)
{
    SCOPED(labels) copy = labels_of_nodes(from, all_nodes(sizes));
    for (int axis = 0; axis < sizes.axes; axis++) {
        const axis_label own = to->axes[axis];
        if (own.name || own.coordinates) continue;
        to->axes[axis] = copy.axes[axis];
        copy.axes[axis] = own;
    }
}

int64_t coordinate_bytes(const labels *of, shape sizes)
{
    int64_t bytes = 0;
    for (int axis = 0; axis < sizes.axes; axis++)
        if (of->axes[axis].coordinates)
            bytes += sizes.sizes[axis] * (int64_t)element_size(of->axes[axis].type);
    return bytes;
}

void labels_free(labels *of)
{
    attributes_free(&of->about);
    for (axis_label *axis = of->axes; axis < of->axes + MOST_AXES; axis++) {
        release(axis->name);
        attributes_free(&axis->about);
        release(axis->coordinates);
    }
    *of = (labels){0};
}
