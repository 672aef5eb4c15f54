/* Finished chunks wait in a hidden file beside the one that they are for. It only grows, and each
 * record has checksums, so whatever a stopped or killed job has left in it can be taken up again.
 * It belongs to one rank. */
#pragma once

#include "core/list.h"
#include "io/paths.h"

typedef struct {
    int64_t bytes; /* that follow */
    double least, greatest, error;
    uint32_t checksum, own_checksum;
} spool_record;

/* Appends a record and its bytes to a list of bytes. */
void add_spool_record(list *to, spool_record record, const void *bytes);

typedef struct {
    path_text path;
    int descriptor; /* 0 while it is closed */
    int64_t start, end, records;
    bool is_kept; /* else it is removed when it is freed */
} spool;

/* Takes a lock, and keeps the sound records of any spool that was begun with the same key. */
void open_spool(spool *made, const char *target, const list *key);

void spool_append(spool *to, const void *records, int64_t bytes);
void spool_flush(spool *of);

/* Moves the offset on to the next. Reads and checks the bytes too, unless there is no list. */
spool_record spool_read(const spool *from, int64_t *offset, list *bytes);

void spool_free(spool *of);
