#include "codec/lattice.h"

lattice whole_lattice(void *data, element_type type, grid of)
{
    lattice made = {data, type};
    for (int64_t axis = LAST, stride = 1; axis >= 0; stride *= of.sizes[axis--])
        made.axes[axis] = (axis_map){0, 1, of.sizes[axis] - 1, stride};
    return made;
}
