/* A value that a module defines for itself, such as a solver's state: named arrays and scalars,
 * which can be stored without knowing the module. */
#pragma once

#include "data/dense.h"

typedef struct named_array {
    const char *name; /* not owned */
    dense array;
    struct named_array *next;
} named_array;

typedef struct record {
    attributes scalars;
    named_array *arrays;
} record;

/* Adds a vector in the flat layout, for the caller to write. NULL if there is no memory. */
dense *record_add(record *to, const char *name, element_type type, int64_t length);

/* NULL if there is no such array. */
dense *record_array(record *from, const char *name);

void record_free(record *of);
