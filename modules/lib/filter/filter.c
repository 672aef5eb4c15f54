#include "filter/filter.h"

#include "codec/chunk.h"
#include "filter/caller.h"

#include <stdlib.h>
#include <string.h>

enum { DECODING_FLAG = 0x100 };

/* Moves any failure to the caller's error stack. Returns whether there was none. */
static bool succeeded(const void *return_address)
{
    if (!failed()) return true;
    const failure cause = take_failure();
    SCOPED(hdf5_library) hdf5 = hdf5_library_at(return_address);
    push_hdf5_error(hdf5, cause.message);
    return false;
}

static int set_local(hdf5_identifier creation, hdf5_identifier type, hdf5_identifier space)
{
    (void)space;
    if (failed()) return -1;
    SCOPED(hdf5_library) hdf5 = hdf5_library_at(__builtin_return_address(0));
    complete_parameters(hdf5, creation, type);
    return succeeded(__builtin_return_address(0)) ? 1 : -1;
}

/* HDF5 frees a chunk with free(). */
static void *new_chunk(int64_t bytes)
{
    void *made = failed() ? NULL : malloc(bytes);
    if (!made) fail(STEP_FAILED, "out of memory for a chunk of %ld bytes", bytes);
    return made;
}

static void *encoded(const filter_parameters *given, const void *numbers, int64_t *bytes)
{
    if (chunk_bytes(&given->form) != *bytes) fail(BAD_INPUT, "its parameters do not fit the chunk");
    if (failed()) return NULL;
    SCOPED(block_codec) work = {0};
    SCOPED(bit_writer) stream = {0};
    encode_chunk(&work, &given->form, &given->rule, numbers, &stream);
    void *made = new_chunk(*bytes = stream.bytes.count);
    return made ? memcpy(made, stream.bytes.items, *bytes) : NULL;
}

static void *decoded(const filter_parameters *given, const void *stream, int64_t *bytes)
{
    const chunk_form form = form_of_chunk(stream, *bytes);
    const int64_t expected = chunk_bytes(&given->form);
    expect_intact(!expected || expected == chunk_bytes(&form), "a chunk does not fit its dataset");
    SCOPED(block_codec) work = {0};
    void *made = new_chunk(chunk_bytes(&form));
    decode_chunk(&work, stream, *bytes, made);
    *bytes = chunk_bytes(&form);
    return made;
}

static size_t run_filter(unsigned flags, size_t count, const unsigned words[], size_t given_bytes,
                         size_t *room, void **chunk)
{
    if (failed()) return 0;
    const filter_parameters given = parameters_of_words(count, words);
    int64_t bytes = (int64_t)given_bytes;
    if (flags & DECODING_FLAG) take_failure(); /* a chunk decodes without them */
    void *result = (flags & DECODING_FLAG ? decoded : encoded)(&given, *chunk, &bytes);
    if (!succeeded(__builtin_return_address(0))) {
        free(result);
        return 0;
    }
    free(*chunk);
    *chunk = result;
    return *room = bytes;
}

int H5PLget_plugin_type(void) { return 0; }

const void *H5PLget_plugin_info(void)
{
    static const struct {
        int version, id;
        unsigned encodes, decodes;
        const char *name;
        void *can_apply;
        __typeof__(set_local) *set_local;
        __typeof__(run_filter) *filter;
    } class = {1, FILTER_ID, true, true, "kerndeck", NULL, set_local, run_filter};
    return &class;
}
