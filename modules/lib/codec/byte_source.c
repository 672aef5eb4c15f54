#include "codec/byte_source.h"

#include "codec/bits.h"

void *read_stream(const byte_source *from, range part)
{
    const bool is_inside =
        part.first >= 0 && part.count >= 0 && part.count <= from->size - part.first;
    if (!expect_intact(is_inside, "a block lies outside the payload")) return NULL;
    void *bytes = allocate(part.count, 1);
    if (bytes) from->read(from->holder, part, bytes);
    return bytes;
}
