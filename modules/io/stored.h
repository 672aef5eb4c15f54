/* Looks into a file that kerndeck has written. Nothing here is collective. */
#pragma once

#include "data/record.h"

typedef int64_t stored_file;

stored_file stored_open(const char *path);
void stored_file_free(const stored_file *file);

bool stored_has(stored_file file, const char *path);

/* None if there is no such object. */
attributes stored_attributes(stored_file file, const char *path);

/* A list of phrases: a group's members, in the order in which they were made. */
list stored_members(stored_file file, const char *path);

/* With its vectors in memory, in the flat layout. */
void stored_record(stored_file file, const char *path, record *made);
