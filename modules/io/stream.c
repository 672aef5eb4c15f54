#include "io/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A system call costs about as much as copying a page. */
enum { WINDOW = 1 << 16, LONG_READ = 1 << 12 };

static void start_unpacking(stream *of)
{
    const stream_place *place = &of->place;
    if (of->packed) of->packed->close(of->packed);
    of->packed = *place->member.text      ? member_unpacker(place->file, place->member.text)
                 : place->deflated.count  ? zlib_unpacker(of->descriptor, place->deflated)
                 : place->file.is_gzipped ? gzip_unpacker(place->file.path)
                                          : NULL;
    of->unpacked = 0;
}

bool stream_open(stream *made, const stream_place *place)
{
    *made = (stream){*place, .window = allocate(WINDOW, 1)};
    if (!made->window) return false;
    struct stat facts = {0};
    made->descriptor = open(place->file.path, O_RDONLY | O_CLOEXEC);
    if (made->descriptor < 0 || fstat(made->descriptor, &facts) != 0)
        return fail(BAD_INPUT, "cannot be opened: %s", strerror(errno));
    start_unpacking(made);
    made->size = made->packed ? made->packed->size : facts.st_size;
    return !failed();
}

void stream_free(stream *of)
{
    if (of->packed) of->packed->close(of->packed);
    if (of->window && of->descriptor >= 0) close(of->descriptor);
    release(of->window);
    *of = (stream){0};
}

static int64_t unpack(stream *from, void *to, int64_t most)
{
    const int64_t got = failed() ? 0 : from->packed->read(from->packed, to, most);
    from->unpacked += got;
    if (!got && !failed()) from->size = from->unpacked;
    const stream_place *place = &from->place;
    if (*place->member.text || place->deflated.count)
        may_unpack((double)from->unpacked, place->file.most_unpacked);
    return got;
}

static bool skip_to(stream *of, int64_t offset)
{
    if (offset < of->unpacked) start_unpacking(of);
    if (offset > of->unpacked) of->held.count = 0;
    while (of->unpacked < offset)
        if (!unpack(of, of->window, least(WINDOW, offset - of->unpacked))) return false;
    return true;
}

static int64_t read_some(stream *from, int64_t offset, void *to, int64_t most)
{
    if (from->packed) return skip_to(from, offset) ? unpack(from, to, most) : 0;
    const int64_t got = pread(from->descriptor, to, most, offset);
    return got >= 0 ? got : fail(BAD_INPUT, "cannot be read: %s", strerror(errno));
}

int64_t stream_read(stream *from, int64_t offset, void *to, int64_t most)
{
    int64_t done = 0;
    while (done < most && !failed()) {
        const int64_t at = offset + done, within = at - from->held.first;
        int64_t got = least(most - done, from->held.count - within);
        if (within >= 0 && got > 0) {
            memcpy((char *)to + done, from->window + within, got);
            done += got;
            continue;
        }
        if (most - done >= LONG_READ) {
            got = read_some(from, at, (char *)to + done, most - done);
            done += got;
        } else {
            /* The first read is often the only one, of a signature. */
            got = read_some(from, at, from->window, from->held.count ? WINDOW : LONG_READ);
            from->held = (range){at, got};
        }
        if (!got) break;
    }
    return done;
}

static bool refuse_end(double needed)
{
    return fail(BAD_INPUT,
                "it is cut short or damaged: its contents need %.0f bytes, and it ends "
                "before that",
                needed);
}

bool stream_take(stream *from, int64_t offset, void *to, int64_t bytes)
{
    return (stream_read(from, offset, to, bytes) == bytes && !failed()) ||
           refuse_end((double)offset + (double)bytes);
}

bool stream_reaches(const stream *of, double end)
{
    return of->size == UNKNOWN_SIZE ? may_unpack(end, of->place.file.most_unpacked)
                                    : end <= (double)of->size || refuse_end(end);
}

int64_t stream_finish(stream *of)
{
    if (of->packed) skip_to(of, INT64_MAX);
    return greatest(of->size, 0);
}

uint64_t stream_number(stream *from, int64_t offset, int bytes, bool is_big_endian)
{
    uint8_t digits[sizeof(uint64_t)] = {0};
    uint64_t number = 0;
    if (!stream_take(from, offset, digits, bytes)) return 0;
    for (int i = 0; i < bytes; i++)
        number = number << 8 | digits[is_big_endian ? i : bytes - 1 - i];
    return number;
}
