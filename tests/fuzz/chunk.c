/* An input is a chunk as the HDF5 filter stores it. */
#include "codec/chunk.h"
#include "any_checksum.h"
#include "harness.h"

static void try_input(const char *path, const uint8_t *bytes, size_t size)
{
    (void)path;
    const chunk_form form = form_of_chunk(bytes, (int64_t)size);
    if (failed() || grid_count(form.sizes) > 20000) return;
    SCOPED(block_codec) work = {0};
    SCOPED_MEMORY void *numbers = allocate(chunk_bytes(&form), 1);
    decode_chunk(&work, bytes, (int64_t)size, numbers);
}
