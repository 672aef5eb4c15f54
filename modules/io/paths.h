/* Paths, and files that get their names only once they are whole. */
#pragma once

#include "core/arithmetic.h"
#include "core/error.h"

#include <limits.h>

typedef struct {
    char text[PATH_MAX];
} path_text;

path_text path_of(const char *format, ...) PRINTF_LIKE(1);

const char *last_name(const char *path);

/* With its dot; empty if there is none. */
const char *extension_of(const char *path);

/* Spells a path as it will resolve once its missing folders have been made: "new/../x" is "x". */
path_text without_missing_folders(const char *given);

/* A link may lead to a file that is not there yet. */
path_text follow_links(path_text path);

/* Whether both are one file, or would be once it is written. */
bool same_file(const char *a, const char *b);

/* Refuses a path at which no file can be written. */
void check_writable(const char *path);

bool make_folders(const char *path);

/* Fails if a file could not grow over this range. Rank 0 sets the room aside, and a file system
 * that cannot do that is taken on trust. */
bool reserve_disk(const char *path, range bytes);

/* Collective. */
bool flush_on_all_ranks(const char *path);

bool rename_durably(const char *from, const char *to);
