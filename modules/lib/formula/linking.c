#include "formula/linking.h"

lane_room lane_room_of(int64_t strips, int64_t most_lanes)
{
    enum { MOST_GPU_WORDS = 1 << 24, LANES_A_TILE = 128 };
    strips = greatest(strips, 1);
    if (device_is_host()) {
        /* A core's prefetcher would reach into the next one's room. */
        const int64_t lanes = least(device_width(), most_lanes),
                      each = round_up(strips * STRIP, 512) + 512;
        return (lane_room){lanes, 1, each, STRIP, lanes * each};
    }
    const int64_t lanes = least(least((int64_t)device_width() * LANES_A_TILE, most_lanes),
                                greatest(MOST_GPU_WORDS / STRIP / strips, LANES_A_TILE));
    return (lane_room){lanes, LANES_A_TILE, STRIP, lanes * STRIP, lanes * STRIP * strips};
}

static linked_operand linked(operand one, const linked_operand *arrays, lane_room room)
{
    return one.place == IN_ARRAY
               ? arrays[one.index]
               : (linked_operand){one.place,
                                  one.index * (one.place == IN_SLOT ? room.strip_stride : STRIP)};
}

void link_program(list *to, program *of, const linked_operand *arrays, lane_room room)
{
    const instruction *at = on_host(&of->code.instructions, READ);
    if (failed()) return;
    for (const instruction *end = at + of->code.instructions.count; at < end;) {
        linked_operand loaded = {NOWHERE}, stored = {NOWHERE};
        if (at->opcode == LOAD && at + 1 < end) loaded = linked(at++->operands[0], arrays, room);
        const instruction own = *at++;
        if (at < end && at->opcode == STORE) stored = linked(at->operands[0], arrays, room);
        at += stored.place == IN_SLOT;
        LIST_APPEND(to, linked_instruction, own.opcode,
                    {linked(own.operands[0], arrays, room), linked(own.operands[1], arrays, room)},
                    loaded, stored.place == IN_SLOT ? stored.offset : NOWHERE);
    }
}
