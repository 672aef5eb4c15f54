/* Tile kernels that are right on a CPU. Those marked are wrong on a GPU, for kernel-report to find.
 */
#include "core/kernel.h"

typedef struct {
    int64_t first, count, stride[4];
} span;

static inline span next_span(span of)
{
    of.first += of.count; /* unsound: a struct parameter */
    return of;
}

// NOLINTBEGIN(misc-use-internal-linkage)
void assigns_to_parameter(double *x, span all, int64_t tiles)
{
    FOR_TILES(tile, tiles) {
        const span next = next_span(all);
        FOR_LANES(lane, TILE_LANES) x[next.first + tile + lane] = 0;
    }
}

void shares_its_counter(double *x, int64_t tiles, int64_t n)
{
    FOR_TILES(tile, tiles) {
        for (int64_t first = 0; first < n; first += TILE_LANES) { /* unsound: 'first' is shared */
            FOR_LANES(lane, TILE_LANES) x[first + lane] = 0;
            if (x[first] > 0) break;
        }
    }
}

void stores_outside_the_lanes(double *x, int64_t tiles)
{
    FOR_TILES(tile, tiles) {
        x[tile] = 1; /* unsound: through a pointer */
        FOR_LANES(lane, TILE_LANES) x[tiles + lane] = 0;
    }
}

TILE_FUNCTION void clear(double *x)
{
    FOR_LANES(lane, TILE_LANES) x[lane] = 0;
}

void gives_the_lanes_a_copy(double *x, int64_t tiles, int64_t n)
{
    FOR_TILES(tile, tiles) {
        for (int64_t first = 0; first < n; first += TILE_LANES) {
            clear(x + first);
            if (x[first] > 0) break;
        }
    }
}
// NOLINTEND(misc-use-internal-linkage)
