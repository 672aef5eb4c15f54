/* What a format's reader is given. */
#pragma once

#include "core/number_format.h"
#include "data/value.h"
#include "io/stream.h"

#define FILE_HAS_CHANGED "the file has changed since the job started"

/* The attribute of a table's value that lists them. */
#define COLUMN_NAMES "column_names"

enum { HEAD_BYTES = 1024 };

/* A file is opened once for the plan, and then again for the run. */
typedef enum {
    TO_CHECK, /* quietly */
    TO_PLAN,  /* with warnings about its header */
    TO_LOAD,  /* with its labels */
} opening_purpose;

typedef struct {
    char separator; /* 0 to find it */
    enum { FIND_HEADER, HAS_HEADER, HAS_NO_HEADER } header;
    const char *const *columns;
    int column_count;
    bool is_edge_list, is_demanded; /* by the key `format` */
    bool is_text;                   /* its one column, even where that holds numbers */
} table_request;

typedef struct {
    stream_place place;
    const char *dataset; /* may be NULL, if the file holds only one */
    opening_purpose purpose;
    bool is_joined; /* so its first axis stays, even if its size is 1 */
    bool is_own;    /* kerndeck wrote it */

    shape raw_shape; /* no axes unless the file is raw binary */
    number_format raw_format;
    table_request table;

    char head[HEAD_BYTES + 1]; /* its first bytes, unpacked, and zeros after them */
    int64_t head_bytes;
} input_file;

/* Of a file that is neither compressed nor in an archive. */
input_file plain_file(const char *path, const char *dataset);

void read_head(input_file *file);

/* If the head shows that the file is gzipped, notes that and reads it again. */
void unpack_head(input_file *file);
bool head_starts_with(const input_file *file, const char *magic);

/* The member's name, or else the file's, has this extension before any .gz. */
bool is_named(const input_file *file, const char *extension);

/* With the file's name, and only for the plan. */
void warn_of_file(const input_file *file, const char *format, ...) PRINTF_LIKE(2);

/* Puts the file's name in front of a failure that lacks it. */
void locate_in_file(const input_file *file);

/* For the key `dataset`, which names none of these, or is missing although there are several. */
bool refuse_dataset(const input_file *file, const phrase *names);
