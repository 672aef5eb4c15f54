/* Fills the halos of a rank's padded arrays, from other ranks, from its own far side and from the
 * boundary. A halo may be deeper than its neighbours are wide. */
#pragma once

#include "core/buffer.h"
#include "formula/number.h"
#include "patterns/stencil_boxes.h"
#include "ranks/exchange.h"

typedef struct {
    int64_t array_count, array_stride;
    list packed, copied, unpacked; /* of box_move */
    buffer outgoing, incoming;
    exchange messages;
} box_halos;

/* Not collective. For arrays that lie `array_stride` words apart. Unless `is_whole`, it leaves out
 * what a step writes itself: the boundary beside the rank's own nodes. */
box_halos box_halos_of(const grid_cut *cut, int64_t array_count, int64_t array_stride,
                       bool is_whole);
void box_halos_free(box_halos *of);

/* On the device. These cannot fail. The rank's own nodes may change between the two. */
void box_halos_begin(box_halos *of, word *arrays);
void box_halos_end(box_halos *of, word *arrays);

/* Between a padded array and the rank's own nodes in C order. */
void pad_array(const grid_cut *cut, const word *own, word *padded);
void unpad_array(const grid_cut *cut, const word *padded, element_type type, void *own);
