/* An input is two bytes for the length of a block's head, and then its stream. */
#include "any_checksum.h"
#include "codec/block_codec.h"
#include "harness.h"
#include "mgard/distribution.h"

#include <string.h>

static void read_input(void *input, range part, void *to)
{
    memcpy(to, (const char *)input + part.first, part.count);
}

static void try_input(const char *path, const uint8_t *bytes, size_t size)
{
    (void)path;
    bit_reader peek = {bytes, (int64_t)size};
    const int64_t head = (int64_t)get_bits(&peek, 16);
    const element_type type = (element_type)((get_bits(&peek, 12) >> 10) % UINT8);
    shape whole = {CODEC_AXES};
    for (int axis = 0; axis < CODEC_AXES; axis++)
        whole.sizes[axis] = 1 + get_number(&peek, 0, 1000);
    if (failed() || shape_count(whole) > 20000) return;

    const byte_source stored = {(int64_t)size, read_input, (void *)bytes};
    const block_cut cut = cut_of(whole);
    const block first = block_in(&cut, whole_box(cut.counts), 0);
    selection wanted = {.coarsen = (int)(size % 3 == 0), .tolerance = -1};
    for (int axis = 0; axis < CODEC_AXES; axis++)
        wanted.counts[axis] = wanted.coarsen ? whole.sizes[axis] / 2 + 1 : whole.sizes[axis];

    SCOPED(dense) field = {type, whole};
    SCOPED(block_codec) work = {0};
    dense_lay_flat(&field);
    decode_block(&work, &stored, (range){2, head}, &first, &wanted,
                 lattice_of_part(&field.layout, on_device(&field.data, WRITE), type, first.nodes,
                                 first.axes));
}
