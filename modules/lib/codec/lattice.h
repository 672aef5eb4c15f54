/* Regular sets of nodes in a device array, and the kernels that move values between them. */
#pragma once

#include "codec/rows.h"
#include "core/buffer.h"
#include "core/element.h"
#include "core/random.h"

/* Node i has the index min(start + i · step, last). With a phase stride, the array keeps its odd
 * indices apart from its even ones, that much further on. */
typedef struct {
    int64_t start, step, last, stride, phase_stride;
} axis_map;

typedef struct {
    void *data;
    int64_t type;
    axis_map axes[CODEC_AXES];
} lattice;

static inline int64_t offset_along(axis_map axis, int64_t node)
{
    const int64_t index = least(axis.start + node * axis.step, axis.last);
    return axis.phase_stride ? (index >> 1) * axis.stride + (index & 1) * axis.phase_stride
                             : index * axis.stride;
}

/* The offset of a random node, but for its index along one axis, which is returned apart. */
static inline int64_t random_node(const lattice *field, grid nodes, int64_t sample, int64_t apart,
                                  int64_t *index)
{
    int64_t offset = 0;
#pragma unroll
    for (int axis = 0; axis < CODEC_AXES; axis++) {
        const int64_t node = (int64_t)((random_bits(axis, sample) >> 32) * nodes.sizes[axis] >> 32);
        if (axis == apart) *index = node;
        offset += axis == apart ? 0 : offset_along(field->axes[axis], node);
    }
    return offset;
}

/* All the nodes of a grid that is stored in C order. */
lattice whole_lattice(void *data, element_type type, grid of);

/* The codecs work on y = (x - centre) / step in float64. A value outside [low, high], or equal to
 * the fill, is special: it is stored apart, and its y is NaN. */
typedef struct {
    double centre, step, low, high;
    double fill; /* NaN if there is none */
} scale;

/* Leaves every number as it is. */
extern const scale unit_scale;

static inline bool is_ordinary(scale by, double x)
{
    return (x >= by.low) & (x <= by.high) & (x != by.fill);
}

/* As integers, so that a NaN keeps its bits. */
static inline void copy_element(void *to, int64_t i, const void *from, int64_t j, size_t size)
{
    if (size == sizeof(uint32_t))
        ((uint32_t *)to)[i] = ((const uint32_t *)from)[j];
    else
        ((uint64_t *)to)[i] = ((const uint64_t *)from)[j];
}

/* Between equal types. */
void copy_nodes(lattice to, lattice from, grid nodes);
void copy_special_nodes(lattice to, lattice from, grid nodes, scale by);

void normalize_nodes(lattice to, lattice from, grid nodes, scale by);

/* 0 after a failure. */
double first_node(lattice of, scale by);

/* From float64 to either real type. */
void round_nodes(lattice to, lattice from, grid nodes);

/* The way back from normalize_nodes(), rounded to the field's type. It gives only ordinary values.
 */
void restore_nodes(lattice to, lattice from, grid nodes, scale by);

typedef struct {
    double max, rms;
    int64_t nodes;
} error_size;

/* How far restore_nodes() would be from a field, over its ordinary values. */
error_size restored_error(lattice field, lattice from, grid nodes, scale by);
