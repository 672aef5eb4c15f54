/* A hierarchy as a record: the blocks' streams end to end, and an index to them. */
#pragma once

#include "codec/block_codec.h"
#include "data/scratch_vector.h"
#include "data/value.h"

#define HIERARCHY "hierarchy"

/* A hierarchy has the first version that can hold it. */
enum { PLAIN_HIERARCHY = 1, HIERARCHY_VERSION = 2 };

extern const char *const norm_names[];

/* An entry of the index. */
typedef struct {
    int64_t offset, head_bytes;
} block_entry;

typedef struct {
    block_cut cut;
    error_norm norm;
    double least, greatest; /* of the field's ordinary values; both 0 if it has none */
    double tolerance;
    double pointwise_error; /* NaN if that is not its bound */
    bool keeps_zeros;
} hierarchy_facts;

/* Known from the plan on. */
void set_method(record *of, block_method method);
block_method method_of(const record *stored);

/* This rank's blocks. The entries' offsets are within its own payload. */
typedef struct {
    list entries;
    bit_writer payload;
    scratch_vector *spilled; /* holds the payload instead, if there is one */
} hierarchy_parts;

void add_stream(hierarchy_parts *to, int64_t entry, const bit_writer *stream);
void hierarchy_parts_free(hierarchy_parts *of);

/* Collective. Takes over the parts, and returns the bytes of the whole. */
int64_t store_hierarchy(value *made, const hierarchy_facts *facts, block_method method,
                        hierarchy_parts *own);

/* Fails unless the record is a hierarchy that this version can read. */
bool open_hierarchy(value *stored, hierarchy_facts *facts);

/* Of an open hierarchy. */
byte_source payload_of(record *stored);
range head_of_block(record *of, int64_t number);

/* The absolute error that a step's two keys ask for, relative first; -1 if neither is set. */
double asked_tolerance(const argument errors[2], const hierarchy_facts *facts);
void refuse_both_errors(step *self, int first_key);

#define ERROR_KEYS(first, what)                                                                 \
    [first] = {"relative_error", KEY_REAL, what ", as a fraction of the field's range",         \
               .optional = true, .greatest = INFINITY},                                         \
    [first + 1] = {"absolute_error", KEY_REAL, what ", in the field's units", .optional = true, \
                   .greatest = INFINITY}
