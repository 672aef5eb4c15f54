/* The coder of `refactor`: bit planes of MGARD's coefficients, the most useful first. */
#pragma once

#include "codec/byte_source.h"
#include "codec/segment_table.h"

/* Memory that serves one block after another. */
typedef struct {
    grid_levels levels;
    buffer coefficients, estimates, symbols;
} progressive_coder;

/* Adds segments until the greatest error is within the tolerance. False if it cannot be, or if they
 * would take more bytes than allowed. */
bool progressive_encode(progressive_coder *work, lattice field, grid nodes, scale by,
                        bool has_specials, double tolerance, int64_t most_bytes,
                        segment_table *made, bit_writer *segments);

/* Reads the leading segments, which start at `offset`, but for those of levels finer than `finest`.
 * Returns that level, or the coarsest if there is none such; its values last until the next call.
 */
const level *progressive_decode(progressive_coder *work, const segment_table *of, int64_t segments,
                                const byte_source *from, int64_t offset, grid nodes, int finest,
                                lattice *values);

void progressive_coder_free(progressive_coder *of);
