#include "codec/block_head.h"

#include <math.h>

void put_block_head(bit_writer *to, block_method method, element_type type, const block *which,
                    scale by)
{
    put_bits(to, STREAM_VERSION, 8);
    put_bits(to, method, 2);
    put_bits(to, type, 2);
    for (int axis = 0; axis < CODEC_AXES; axis++) put_number(to, which->nodes.sizes[axis] - 1, 0);
    const double reals[] = {by.centre, by.step, by.low, by.high};
    for (int i = 0; i < COUNT_OF(reals); i++) put_real(to, reals[i]);
    put_bits(to, !isnan(by.fill), 1);
    if (!isnan(by.fill)) put_real(to, by.fill);
}

block_method get_block_head(bit_reader *from, element_type type, const block *which, scale *by)
{
    expect_intact(get_bits(from, 8) == STREAM_VERSION, "a block has an unknown version");
    const block_method method = (block_method)get_bits(from, 2);
    bool fits = method <= PROGRESSIVE && get_bits(from, 2) == type;
    for (int axis = 0; axis < CODEC_AXES && fits; axis++)
        fits = get_number(from, 0, INT32_MAX) + 1 == which->nodes.sizes[axis];
    expect_intact(fits, "a block has the wrong type or shape");
    double *reals[] = {&by->centre, &by->step, &by->low, &by->high};
    for (int i = 0; i < COUNT_OF(reals); i++) *reals[i] = get_real(from);
    by->fill = get_bits(from, 1) ? get_real(from) : NAN;
    const double largest = largest_ordinary(type);
    expect_intact(fabs(by->low) <= largest && fabs(by->high) <= largest,
                  "a block's range does not fit its type");
    return method;
}

double codec_bytes(block_method method, bool encodes, shape field)
{
    const grid nodes = largest_grid(field);
    if (method != PROGRESSIVE) return closed_loop_bytes(nodes);
    return levels_bytes(nodes, encodes ? 2 : 1) + (double)(grid_count(nodes) * sizeof(uint64_t));
}

void block_codec_free(void *codec)
{
    block_codec *of = codec;
    closed_loop_free(&of->closed_loop);
    progressive_coder_free(&of->progressive);
}
