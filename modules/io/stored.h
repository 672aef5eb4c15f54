/* Looks into a file that kerndeck has written. Nothing here is collective. */
#pragma once

#include "data/record.h"
#include "data/table.h"

typedef int64_t stored_file;

stored_file stored_open(const char *path);
void stored_file_free(const stored_file *file);

bool stored_has(stored_file file, const char *path);

/* None if there is no such object. */
attributes stored_attributes(stored_file file, const char *path);

/* A list of phrases: a group's members, in the order in which they were made. */
list stored_members(stored_file file, const char *path);

/* Whether a member of an output's root, or of a loop's pass, is a step. */
bool stored_is_step(stored_file file, const char *path);

/* The numbers that name a loop's stored passes, rising: a list of int64_t. */
list stored_passes(stored_file file, const char *path);

/* Empty if there is none. */
table stored_table(stored_file file, const char *path);

/* With its vectors in memory, in the flat layout. */
void stored_record(stored_file file, const char *path, record *made);

/* Of a dataset of texts; 0 for anything else. */
int64_t stored_text_count(stored_file file, const char *path);
