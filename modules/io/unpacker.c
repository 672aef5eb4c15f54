#include "io/unpacker.h"

#include "core/error.h"
#include "core/memory.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { PACKED_PIECE = 1 << 16, LONGEST_READ = 1 << 30 };

typedef struct {
    unpacker interface;
    gzFile file;
} gzip_source;

static int64_t read_gzip(unpacker *self, void *to, int64_t most)
{
    gzFile file = ((gzip_source *)self)->file;
    const int got = gzread(file, to, (unsigned)least(most, LONGEST_READ));
    int status = Z_OK;
    const char *problem = gzerror(file, &status), *cause = strrchr(problem, ':');
    if (got >= 0 && status == Z_OK) return got;
    return fail(BAD_INPUT, "%s%s", cause ? cause + 2 : problem,
                status == Z_ERRNO ? "" : " (damaged gzip data)");
}

static void close_gzip(unpacker *self)
{
    gzclose(((gzip_source *)self)->file);
    release(self);
}

unpacker *gzip_unpacker(const char *path)
{
    gzip_source *made = allocate(1, sizeof *made);
    if (!made) return NULL;
    *made = (gzip_source){{read_gzip, close_gzip, UNKNOWN_SIZE}, gzopen(path, "rbe")};
    if (made->file) return &made->interface;
    fail(BAD_INPUT, "cannot be opened: %s", strerror(errno));
    release(made);
    return NULL;
}

typedef struct {
    unpacker interface;
    int descriptor;
    range left;
    z_stream state;
    uint8_t piece[PACKED_PIECE];
} zlib_source;

static int64_t read_zlib(unpacker *self, void *to, int64_t most)
{
    zlib_source *from = (zlib_source *)self;
    z_stream *state = &from->state;
    state->next_out = to;
    state->avail_out = (unsigned)least(most, LONGEST_READ);
    for (int status = Z_OK; state->avail_out && status != Z_STREAM_END;) {
        if (!state->avail_in) {
            const int64_t got =
                greatest(pread(from->descriptor, from->piece, least(from->left.count, PACKED_PIECE),
                               from->left.first),
                         0);
            from->left = (range){from->left.first + got, from->left.count - got};
            state->next_in = from->piece;
            state->avail_in = (unsigned)got;
        }
        status = inflate(state, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END)
            return fail(BAD_INPUT, "its compressed data is damaged: %s",
                        state->msg ? state->msg : "it ends too soon");
    }
    return state->next_out - (uint8_t *)to;
}

static void close_zlib(unpacker *self)
{
    inflateEnd(&((zlib_source *)self)->state);
    release(self);
}

unpacker *zlib_unpacker(int descriptor, range packed)
{
    zlib_source *made = allocate_zeroed(1, sizeof *made);
    if (!made) return NULL;
    made->interface = (unpacker){read_zlib, close_zlib, UNKNOWN_SIZE};
    made->descriptor = descriptor;
    made->left = packed;
    if (inflateInit(&made->state) == Z_OK) return &made->interface;
    fail(STEP_FAILED, "out of memory");
    release(made);
    return NULL;
}
