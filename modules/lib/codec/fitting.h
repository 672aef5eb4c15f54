/* The small least-squares problems behind a predictor, on the host. */
#pragma once

#include "codec/predictor.h"

/* Samples come in rows: the original less m₀ (NaN if it does not count), the gap between the two
 * nearest values, m_g - m₀ for each further group, and the mean size of each near group. */
enum { TARGET_ROW, SLOPE_ROW };
static inline int64_t value_row(int group) { return SLOPE_ROW + group; }
static inline int64_t size_row(const neighbourhood *around, int group)
{
    return value_row(around->groups) + group;
}

/* Each sample stands for `coverage` nodes. The samples are overwritten. */
predictor fit_predictor(double *samples, int64_t count, double coverage,
                        const neighbourhood *around, bool is_hasty);
