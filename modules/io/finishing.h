/* What parallel HDF5 cannot write, and one rank adds after the file has been closed: dimension
 * scales, which hold references of variable length, and datasets that must take no space. */
#pragma once

#include "data/value.h"

typedef struct {
    phrase path;
    value_kind kind;   /* NO_VALUE if it could not be written */
    dense description; /* with its labels, and no data */
} unfinished_value;

/* Adds a value to the list if it needs finishing, and returns a bound on the bytes for that. */
int64_t finish_later(list *unfinished, const char *path, const value *saved);

void finish_values(const char *path, const list *unfinished);
void unfinished_values_free(list *unfinished);
