#include "core/sum.h"

#include "core/buffer.h"
#include "core/error.h"

void sum_tiles(const double *partial, int64_t tiles, int count, double *totals)
{
    SCOPED(buffer) result = buffer_of(count, sizeof(double));
    double *sums = on_device(&result, WRITE);
    FOR_TILES(only, 1) {
        double terms[MOST_SUMS][TILE_LANES];
        tile_total(partial, tiles, count, terms, sums);
    }
    const double *found = on_host(&result, READ);
    for (int j = 0; j < count; j++) totals[j] = failed() ? 0 : found[j];
}
