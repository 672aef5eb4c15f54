#include "io/spool.h"

#include "core/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static uint32_t checksum_of_record(const spool_record *of)
{
    return (uint32_t)crc32_z(1, (const uint8_t *)of, offsetof(spool_record, own_checksum));
}

void add_spool_record(list *to, spool_record record, const void *bytes)
{
    if (failed() || !list_reserve(to, to->count + (int64_t)sizeof record + record.bytes, 1)) return;
    record.checksum = record.bytes ? (uint32_t)crc32_z(0, bytes, record.bytes) : 0;
    record.own_checksum = checksum_of_record(&record);
    append_text(to, (const char *)&record, sizeof record);
    if (record.bytes) append_text(to, bytes, record.bytes);
}

static bool read_record(const spool *from, int64_t *offset, spool_record *record, list *bytes)
{
    const int64_t start = *offset + (int64_t)sizeof *record;
    if (!read_fully(from->descriptor, *offset, record, sizeof *record) ||
        record->own_checksum != checksum_of_record(record) || record->bytes > from->end - start)
        return false;
    if (bytes) {
        bytes->count = 0;
        const void *room = list_extend(bytes, record->bytes, 1);
        if (!room || !read_fully(from->descriptor, start, bytes->items, record->bytes) ||
            crc32_z(0, room, record->bytes) != record->checksum)
            return false;
    }
    *offset = start + record->bytes;
    return true;
}

spool_record spool_read(const spool *from, int64_t *offset, list *bytes)
{
    spool_record record = {0};
    if (failed() || read_record(from, offset, &record, bytes)) return record;
    fail(STEP_FAILED, "%s has been damaged; run again", from->path.text);
    return (spool_record){0};
}

/* A file system without locks is taken on trust. */
static bool open_locked(spool *made, const char *target)
{
    path_text parent = path_of("%s", target);
    const char *folder = dirname(parent.text), *name = last_name(target);
    made->path = path_of("%s/.%.200s.%08lx.chunks", folder, name,
                         crc32_z(0, (const uint8_t *)name, strlen(name)));
    const int file = make_folders(folder)
                         ? open(made->path.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)
                         : -1;
    if (file < 0) return fail(STEP_FAILED, "cannot write in %s: %s", folder, strerror(errno));
    if (lockf(file, F_TLOCK, 0) != 0 && (errno == EACCES || errno == EAGAIN)) {
        close(file);
        return fail(STEP_FAILED, "another job is writing %s", target);
    }
    struct stat facts = {0};
    fstat(made->descriptor = file, &facts);
    made->end = facts.st_size;
    return true;
}

void open_spool(spool *made, const char *target, const list *key)
{
    if (failed() || !open_locked(made, target)) return;
    SCOPED(list) bytes = {0};
    spool_record record;
    int64_t sound = 0;
    const bool is_own = read_record(made, &sound, &record, &bytes) && bytes.count == key->count &&
                        memcmp(bytes.items, key->items, key->count) == 0;
    while (is_own && read_record(made, &sound, &record, &bytes)) made->records++;
    made->is_kept = failed();
    made->end = is_own ? sound : 0;
    if (!failed() && ftruncate(made->descriptor, made->end) != 0)
        fail(STEP_FAILED, "cannot write %s: %s", made->path.text, strerror(errno));
    bytes.count = 0;
    add_spool_record(&bytes, (spool_record){key->count}, key->items);
    made->start = bytes.count;
    if (!is_own) spool_append(made, bytes.items, bytes.count);
}

void spool_append(spool *to, const void *records, int64_t bytes)
{
    if (!failed() && !write_fully(to->descriptor, to->end, records, bytes))
        fail(STEP_FAILED, "cannot write %s: %s", to->path.text, strerror(errno));
    to->end += bytes;
}

void spool_flush(spool *of)
{
    if (of->descriptor && fdatasync(of->descriptor) != 0 && errno != EINVAL)
        fail(STEP_FAILED, "cannot write %s: %s", of->path.text, strerror(errno));
}

void spool_free(spool *of)
{
    if (!of->descriptor) return;
    if (!of->is_kept) unlink(of->path.text);
    close(of->descriptor);
    of->descriptor = 0;
}
