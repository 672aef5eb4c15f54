/* The formats that `read` takes. For each, `describe` looks only at the header and is not
 * collective; `load` is collective, and fills in the value so described. */
#pragma once

#include "data/value.h"

#define FILE_HAS_CHANGED "the file has changed since the job started"

void describe_market(const char *path, value *result);
void load_market(const char *path, value *result);

bool is_boeing(const char *path);
void describe_boeing(const char *path, value *result);
void load_boeing(const char *path, value *result);

/* A type is a position in this list. */
extern const char *const raw_type_names[];
void describe_raw(const char *path, shape sizes, int type, value *result);
void load_raw(const char *path, int type, value *result);

bool is_hdf5(const char *path);

/* The dataset may be NULL, if the file holds only one. */
void describe_hdf5(const char *path, const char *dataset, value *result);
void load_hdf5(const char *path, const char *dataset, value *result);
