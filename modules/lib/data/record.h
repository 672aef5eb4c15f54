/* A value that a module defines for itself, such as a hierarchy or a solver's state: named vectors
 * and scalars, which can be stored without knowing the module. */
#pragma once

#include "data/dense.h"

typedef struct named_array {
    char name[32];
    dense array; /* only described, while the record is in a file */
    struct named_array *next;
} named_array;

/* Where a record's vectors are, if they are not in memory. */
typedef struct record_file {
    void (*read)(struct record_file *self, const named_array *vector, range part, void *to);
    void (*close)(struct record_file *self);
} record_file;

typedef struct record {
    attributes scalars;
    named_array *arrays;
    record_file *file;
    int64_t bytes_read; /* by this rank */
} record;

/* Adds a vector in the flat layout, for the caller to write. NULL if there is no memory. */
dense *record_add(record *to, const char *name, element_type type, int64_t length);

/* Collective. Adds the vector of each rank's part in turn, and takes over the part. */
void record_add_parts(record *to, const char *name, element_type type, buffer *own);

/* NULL if there is no such array. */
dense *record_array(record *from, const char *name);

/* Not collective, and for any thread. Copies a part of a vector to the host. In memory, this rank
 * must hold it. */
void record_read(record *from, const char *name, range part, void *to);

/* Brings each vector from the file into the flat layout. It still reads from the file. */
void record_load(record *of);

void record_free(record *of);
