#include "pattern/linking.h"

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

void link_program(list *to, program *of, const linked_operand *arrays, lane_room room)
{
    const int64_t length = of->code.instructions.count;
    const instruction *given = on_host(&of->code.instructions, READ);
    linked_instruction *made = list_extend(to, length, sizeof *made);
    for (int64_t i = 0; i < length && !failed(); i++) {
        made[i].opcode = given[i].opcode;
        for (int k = 0; k < COUNT_OF(made->operands); k++) {
            const operand one = given[i].operands[k];
            made[i].operands[k] =
                one.place == IN_ARRAY
                    ? arrays[one.index]
                    : (linked_operand){one.place,
                                       one.index *
                                           (one.place == IN_SLOT ? room.strip_stride : STRIP)};
        }
    }
}
