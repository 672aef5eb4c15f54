/* A program whose operands are each an offset from one of three pointers, so that a pattern's
 * kernel can move a pointer along and run it again. */
#pragma once

#include "formula/program.h"

enum { NOWHERE = -1 };

typedef struct {
    int64_t place, offset; /* an operand_place, and words */
} linked_operand;

/* With the load before it and the store to a slot after it, which spares their dispatch. */
typedef struct {
    int64_t opcode;
    linked_operand operands[2], loaded;
    int64_t stored; /* the slot's offset, or NOWHERE */
} linked_instruction;

/* The lanes that run a program at once, and the strips that each has for itself. On a GPU,
 * neighbouring lanes have neighbouring strips. */
typedef struct {
    int64_t lanes, tile_lanes, lane_stride, strip_stride, words;
} lane_room;

/* For so many strips a lane, and at most so many lanes. */
lane_room lane_room_of(int64_t strips, int64_t most_lanes);

/* Appends its instructions. `arrays` has a place for each of its sources and outputs. Slots come
 * first in a lane's room. */
void link_program(list *to, program *of, const linked_operand *arrays, lane_room room);
