/* The coder of `refactor`. A block is a sequence of segments, each one bit plane of one level. A
 * rung is a number of leading segments, with the error that they were measured to leave. */
#pragma once

#include "data/record.h"
#include "mgard/planes.h"

enum { MOST_SEGMENTS = (MOST_LEVELS + 1) * (HIGHEST_PLANE - LOWEST_PLANE) };

typedef struct {
    int64_t segments;
    error_size error;
} rung;

typedef struct {
    int64_t level, bytes;
} segment;

typedef struct {
    int planes_above[MOST_LEVELS + 1];
    list segments, rungs;
} ladder;

void put_ladder(bit_writer *to, const ladder *of, grid nodes);
void get_ladder(bit_reader *from, ladder *made, grid nodes);
void ladder_free(ladder *of);

/* Memory that serves one block after another. */
typedef struct {
    grid_levels levels;
    buffer coefficients, estimates, symbols;
} progressive_coder;

/* Adds segments until the greatest error is within the tolerance. False if it cannot be, or if they
 * would take more bytes than allowed. */
bool climb(progressive_coder *work, lattice field, grid nodes, scale by, bool has_specials,
           double tolerance, int64_t most_bytes, ladder *made, bit_writer *segments);

/* A part of a hierarchy's payload, in memory from allocate(). */
void *read_payload(record *from, range part);

/* Reads the leading segments, which start at `offset`, but for those of levels finer than `finest`.
 * Returns that level, or the coarsest if there is none such; its values last until the next call.
 */
const level *descend_ladder(progressive_coder *work, const ladder *of, int64_t segments,
                            record *from, int64_t offset, grid nodes, int finest, lattice *values);

void progressive_coder_free(progressive_coder *of);
