#include "seal.h"

#include "io/stored.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define SEAL_START "\nkerndeck crc32 "
enum { START_BYTES = sizeof SEAL_START - 1, SEAL_BYTES = START_BYTES + 9 };

static phrase seal_of(uint64_t checksum) { return phrase_of(SEAL_START "%08lx\n", checksum); }

static uint64_t checksum_of_part(const char *path, range part)
{
    static uint8_t piece[1 << 18];
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t sum = 0;
    for (int64_t done = 0, got = 0; done < part.count && !failed(); done += got) {
        got = pread(file, piece, least(part.count - done, sizeof piece), part.first + done);
        if (got > 0)
            sum = crc32_z(sum, piece, got);
        else
            fail(STEP_FAILED, "cannot read %s: %s", path,
                 got ? strerror(errno) : "it ends too soon");
    }
    if (file >= 0) close(file);
    return sum;
}

/* Of a file's first bytes. A CRC is linear: that of the whole is the exclusive or of those of its
 * parts, each moved past the bytes that follow it. */
static uint64_t checksum_of(const char *path, int64_t bytes)
{
    const range own = own_share(bytes);
    uint64_t sum = crc32_combine(checksum_of_part(path, own), 0, bytes - own.first - own.count);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_BXOR, MPI_COMM_WORLD);
    return sum;
}

static int64_t size_of(const char *path)
{
    struct stat file = {0};
    if (comm_rank() == 0) stat(path, &file);
    return comm_max(file.st_size);
}

bool seal_file(const char *path)
{
    const phrase seal = seal_of(checksum_of(path, size_of(path)));
    if (all_ok() && comm_rank() == 0) {
        const int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        const bool is_written = file >= 0 && write(file, seal.text, SEAL_BYTES) == SEAL_BYTES;
        if ((file >= 0 && close(file) != 0) || !is_written)
            fail(STEP_FAILED, "cannot write %s: %s", path, strerror(errno));
    }
    return all_ok();
}

static phrase stored_seal(const char *path, int64_t at)
{
    phrase seal = {0};
    const int file = comm_rank() == 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file >= 0 && pread(file, seal.text, SEAL_BYTES, at) < 0) *seal.text = '\0';
    if (file >= 0) close(file);
    comm_broadcast(seal.text, SEAL_BYTES, 0);
    return seal;
}

static bool was_never_sealed(const char *path)
{
    SCOPED(stored_file) file = stored_open(path);
    SCOPED(attributes) facts = stored_attributes(file, "/");
    const bool has_none = !failed() && !has_attribute(&facts, SEAL_ATTRIBUTE);
    if (failed_with(BAD_INPUT)) take_failure();
    return has_none;
}

seal_state check_seal(const char *path)
{
    if (!all_ok()) return SEAL_BROKEN;
    const int64_t bytes = size_of(path) - SEAL_BYTES;
    const phrase stored = stored_seal(path, bytes);
    if (strncmp(stored.text, SEAL_START, START_BYTES) != 0)
        return comm_max(comm_rank() == 0 && was_never_sealed(path)) ? SEAL_ABSENT : SEAL_BROKEN;
    const bool is_equal = strcmp(seal_of(checksum_of(path, bytes)).text, stored.text) == 0;
    const bool is_read = all_ok();
    take_failure();
    return is_read && is_equal ? SEAL_WHOLE : SEAL_BROKEN;
}
