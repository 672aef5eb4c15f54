#include "core/bytes.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

void repeat_element(char *first, int64_t size, int64_t bytes)
{
    for (int64_t done = size; done < bytes; done *= 2)
        memcpy(first + done, first, least(done, bytes - done));
}

bool read_fully(int descriptor, int64_t offset, void *to, int64_t bytes)
{
    for (int64_t done = 0, got = 0; done < bytes; done += got) {
        errno = ENODATA;
        got = pread(descriptor, (char *)to + done, bytes - done, offset + done);
        if (got <= 0) return false;
    }
    return true;
}

bool write_fully(int descriptor, int64_t offset, const void *from, int64_t bytes)
{
    for (int64_t done = 0, put = 0; done < bytes; done += put) {
        put = pwrite(descriptor, (const char *)from + done, bytes - done, offset + done);
        if (put <= 0) return false;
    }
    return true;
}
