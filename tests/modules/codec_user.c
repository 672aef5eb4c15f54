/* A program with the codec's shared library and nothing else: no MPI, and no HDF5. */
#include "codec/block_codec.h"

#include <stdio.h>
#include <string.h>

enum { ROWS = 60, COLUMNS = 90 };

static void read_bytes(void *bytes, range part, void *to)
{
    memcpy(to, (char *)bytes + part.first, part.count);
}

int main(void)
{
    static float field[ROWS * COLUMNS], back[ROWS * COLUMNS];
    for (int i = 0; i < COUNT_OF(field); i++)
        field[i] = sinf((float)(i % COLUMNS) / 9) + (float)i / 999;
    const block_cut cut = cut_of((shape){2, {ROWS, COLUMNS}});
    const block only = block_in(&cut, whole_box(cut.counts), 0);
    const encoding how = encoding_for(CLOSED_LOOP, NORM_MAX, 1e-3, FLOAT32, NAN,
                                      own_extremes(field, FLOAT32, COUNT_OF(field), NAN));
    SCOPED(block_codec) work = {0};
    SCOPED(bit_writer) stream = {0};
    const int64_t head =
        encode_block(&work, &how, whole_lattice(field, FLOAT32, only.grid), &only, &stream);

    const byte_source source = {stream.bytes.count, read_bytes, stream.bytes.items};
    const selection all = {.counts = {ROWS, COLUMNS, 1, 1}, .tolerance = -1};
    decode_block(&work, &source, (range){0, head}, &only, &all,
                 whole_lattice(back, FLOAT32, only.grid));
    double error = 0;
    for (int i = 0; i < COUNT_OF(field); i++) error = fmax(error, fabs((double)back[i] - field[i]));
    printf("%ld %.9g\n", stream.bytes.count, error);
    return failed();
}
