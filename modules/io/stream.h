/* The bytes of a plain file, a gzipped one, an archive's member or a compressed part of a file, by
 * their offsets. Going back in compressed bytes starts them again. Nothing here is collective. */
#pragma once

#include "io/zip_and_tar.h"

typedef struct {
    archive_file file;
    phrase member;  /* empty if the file is no archive */
    range deflated; /* zlib's data within the file, if its count is not 0 */
} stream_place;

typedef struct {
    stream_place place;
    int descriptor;
    int64_t size; /* or UNKNOWN_SIZE */

    unpacker *packed;
    int64_t unpacked; /* so far */

    char *window; /* serves small reads; NULL while the stream is closed */
    range held;
} stream;

bool stream_open(stream *made, const stream_place *place);
void stream_free(stream *of);

/* Returns the bytes read, which are fewer only at the end or after a failure. */
int64_t stream_read(stream *from, int64_t offset, void *to, int64_t most);

/* Fails unless all are there. */
bool stream_take(stream *from, int64_t offset, void *to, int64_t bytes);

/* Fails if a header promises bytes that cannot be there. */
bool stream_reaches(const stream *of, double end);

/* Reads compressed bytes to their end, and so tests their checksum. Returns the size. */
int64_t stream_finish(stream *of);

/* An unsigned number of 1 to 8 bytes; 0 after a failure. */
uint64_t stream_number(stream *from, int64_t offset, int bytes, bool is_big_endian);
