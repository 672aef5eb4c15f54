#include "io/zip_and_tar.h"

#include <string.h>

bool may_unpack(double bytes, double most_unpacked)
{
    return bytes <= most_unpacked ||
           fail(BAD_INPUT,
                "it unpacks to more than the limit of %s, which follows from the job's memory",
                bytes_text(most_unpacked).text);
}

#if HAS_LIBARCHIVE

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>

enum { PIECE = 1 << 16 };

typedef struct {
    unpacker interface;
    struct archive *archive;
    unpacker *gzip; /* libarchive's own does not test the checksum */
    double unpacked, most_unpacked;
    char piece[PIECE];
} archive_reader;

static la_ssize_t next_gunzipped(struct archive *archive, void *data, const void **piece)
{
    (void)archive;
    archive_reader *from = data;
    const int64_t got = from->gzip->read(from->gzip, from->piece, PIECE);
    from->unpacked += (double)got;
    *piece = from->piece;
    return may_unpack(from->unpacked, from->most_unpacked) && !failed() ? got : -1;
}

static bool refuse_archive(struct archive *archive)
{
    const char *cause = archive_error_string(archive);
    return fail(BAD_INPUT, "the archive is cut short, damaged or locked: %.*s",
                cause ? (int)strcspn(cause, "\n") : 0, cause ? cause : "");
}

static int64_t read_member(unpacker *self, void *to, int64_t most)
{
    archive_reader *from = (archive_reader *)self;
    const int64_t got = archive_read_data(from->archive, to, most);
    if (got < 0) return refuse_archive(from->archive);
    /* The checksum of a gzipped archive comes after its last member. */
    const void *rest = NULL;
    while (!got && from->gzip && next_gunzipped(NULL, from, &rest) > 0) continue;
    return got;
}

static void close_reader(unpacker *self)
{
    archive_reader *of = (archive_reader *)self;
    archive_read_free(of->archive);
    if (of->gzip) of->gzip->close(of->gzip);
    release(of);
}

static archive_reader *open_reader(archive_file of)
{
    archive_reader *made = allocate_zeroed(1, sizeof *made);
    if (!made) return NULL;
    made->interface = (unpacker){read_member, close_reader};
    made->most_unpacked = of.most_unpacked;
    made->gzip = of.is_gzipped ? gzip_unpacker(of.path) : NULL;
    made->archive = archive_read_new();
    if (!made->archive) fail(STEP_FAILED, "out of memory");
    if (failed()) return made;
    archive_read_support_format_tar(made->archive);
    archive_read_support_format_zip_seekable(made->archive);
    if ((made->gzip ? archive_read_open(made->archive, made, NULL, next_gunzipped, NULL)
                    : archive_read_open_filename(made->archive, of.path, PIECE)) != ARCHIVE_OK)
        refuse_archive(made->archive);
    return made;
}

/* NULL at the end. libarchive gives names in the locale's encoding, and decks are UTF-8. */
static const char *next_member(archive_reader *from)
{
    static locale_t utf8;
    if (!utf8) utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    const locale_t before = uselocale(utf8);
    const char *name = NULL;
    while (!name && !failed()) {
        struct archive_entry *entry = NULL;
        const int status = archive_read_next_header(from->archive, &entry);
        if (status == ARCHIVE_EOF) break;
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
            refuse_archive(from->archive);
        } else if (archive_entry_filetype(entry) == AE_IFREG) {
            name = archive_entry_pathname(entry);
            from->interface.size = greatest(archive_entry_size(entry), 0);
        }
    }
    uselocale(before);
    return name && strncmp(name, "./", 2) == 0 ? name + 2 : name;
}

void visit_members(archive_file of, bool (*visit)(const char *name, void *data), void *data)
{
    archive_reader *reader = open_reader(of);
    if (!reader) return;
    for (const char *name; (name = next_member(reader)) && !visit(name, data);) continue;
    close_reader(&reader->interface);
}

unpacker *member_unpacker(archive_file of, const char *member)
{
    archive_reader *reader = open_reader(of);
    if (!reader) return NULL;
    const char *name = next_member(reader);
    while (name && strcmp(name, member) != 0) name = next_member(reader);
    if (!name) fail(BAD_INPUT, "it has no member '%s'", member);
    if (name && may_unpack((double)reader->interface.size, of.most_unpacked))
        return &reader->interface;
    close_reader(&reader->interface);
    return NULL;
}

static void check_written(const zip_writer *to, int64_t status)
{
    if (status < 0) fail(STEP_FAILED, "cannot write: %s", strerror(archive_errno(to->archive)));
}

bool can_write_zip(void) { return true; }

zip_writer zip_begin(int descriptor)
{
    const zip_writer made = {archive_write_new()};
    if (!made.archive) fail(STEP_FAILED, "out of memory");
    if (failed()) return made;
    archive_write_set_format_zip(made.archive);
    archive_write_zip_set_compression_store(made.archive);
    check_written(&made, archive_write_open_fd(made.archive, descriptor));
    return made;
}

void zip_add_member(zip_writer *to, const char *name, int64_t bytes)
{
    if (!to->archive || failed()) return;
    struct archive_entry *entry = archive_entry_new();
    if (!entry) {
        fail(STEP_FAILED, "out of memory");
        return;
    }
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, bytes);
    check_written(to, archive_write_header(to->archive, entry));
    archive_entry_free(entry);
}

void zip_add_bytes(zip_writer *to, const void *bytes, int64_t count)
{
    if (to->archive && !failed()) check_written(to, archive_write_data(to->archive, bytes, count));
}

void zip_writer_free(zip_writer *of)
{
    if (of->archive) check_written(of, archive_write_close(of->archive));
    archive_write_free(of->archive);
    of->archive = NULL;
}

#else

bool can_write_zip(void)
{
    return fail(BAD_INPUT, "this kerndeck was built without libarchive, which .npz, zip and tar "
                           "files need; use .npy or .mtx files, or build it again");
}

void visit_members(archive_file of, bool (*visit)(const char *name, void *data), void *data)
{
    (void)of, (void)visit, (void)data;
    can_write_zip();
}

unpacker *member_unpacker(archive_file of, const char *member)
{
    (void)of, (void)member;
    can_write_zip();
    return NULL;
}

zip_writer zip_begin(int descriptor) { return (void)descriptor, (zip_writer){0}; }
void zip_add_member(zip_writer *to, const char *name, int64_t bytes)
{
    (void)to, (void)name, (void)bytes;
}
void zip_add_bytes(zip_writer *to, const void *bytes, int64_t count)
{
    (void)to, (void)bytes, (void)count;
}
void zip_writer_free(zip_writer *of) { (void)of; }

#endif
