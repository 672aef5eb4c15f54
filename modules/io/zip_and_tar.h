/* The members of zip and tar archives, through libarchive. A build without it refuses them. */
#pragma once

#include "core/list.h"
#include "core/text.h"
#include "io/unpacker.h"

typedef struct {
    const char *path;
    bool is_gzipped;
    double most_unpacked; /* bytes */
} archive_file;

/* Calls `visit` with the name of each file in it, until that gives true. */
void visit_members(archive_file of, bool (*visit)(const char *name, void *data), void *data);

unpacker *member_unpacker(archive_file of, const char *member);

/* Fails unless so many bytes are within the limit. */
bool may_unpack(double bytes, double most_unpacked);

/* A zip archive that is being written to a descriptor. Its members are stored as they are. */
typedef struct {
    struct archive *archive;
} zip_writer;

bool can_write_zip(void);
zip_writer zip_begin(int descriptor);
void zip_add_member(zip_writer *to, const char *name, int64_t bytes);
void zip_add_bytes(zip_writer *to, const void *bytes, int64_t count);

/* Also ends the archive. */
void zip_writer_free(zip_writer *of);
