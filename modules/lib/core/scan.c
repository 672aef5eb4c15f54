/* Each tile scans its share, a chunk at a time. The tiles' totals are then scanned, and added on.
 */
#include "core/scan.h"

#include "core/kernel.h"

/* A lane walks one run of a chunk. An odd length keeps a GPU's lanes in different memory banks, and
 * a core gains nothing from a second run. */
enum { CHUNK = 64 * 31, RUNS = LOCKSTEP_LANES > 1 ? 64 : 1, RUN_LENGTH = CHUNK / RUNS };

/* Below this, a second launch costs more than a second tile saves. */
enum { LEAST_SHARE = 8 * CHUNK };

typedef struct {
    void *data;
    int64_t is_wide;
} integers;

static inline int64_t integer_at(integers of, int64_t i)
{
    return of.is_wide ? ((int64_t *)of.data)[i] : ((int32_t *)of.data)[i];
}

static inline void set_integer_at(integers of, int64_t i, int64_t n)
{
    if (of.is_wide)
        ((int64_t *)of.data)[i] = n;
    else
        ((int32_t *)of.data)[i] = (int32_t)n;
}

/* before[RUNS] carries the total from one chunk to the next. */
TILE_FUNCTION void scan_chunk(integers counts, int64_t first, int64_t length, int64_t *chunk,
                              int64_t *before)
{
    FOR_LANES(i, length) chunk[i] = integer_at(counts, first + i);
    FOR_LANES(i, CHUNK - length) chunk[length + i] = 0;
    FOR_COLLIDING_LANES(run, RUNS) {
        int64_t *own = chunk + run * RUN_LENGTH;
#pragma unroll 8
        for (int i = 1; i < RUN_LENGTH; i++) own[i] += own[i - 1];
    }
    FOR_COLLIDING_LANES(once, 1) {
        before[0] = before[RUNS];
        for (int run = 1; run <= RUNS; run++)
            before[run] = before[run - 1] + chunk[run * RUN_LENGTH - 1];
    }
    FOR_COLLIDING_LANES(run, RUNS)
        for (int i = 0; i < RUN_LENGTH; i++) chunk[run * RUN_LENGTH + i] += before[run];
    FOR_LANES(i, length) set_integer_at(counts, first + i, chunk[i]);
}

int64_t running_totals(buffer *counts)
{
    const int64_t count = counts->count;
    const int64_t tiles = greatest(least(count / LEAST_SHARE, device_width()), 1);
    const integers all = {on_device(counts, UPDATE), counts->size == sizeof(int64_t)};
    SCOPED(buffer) of_tiles = buffer_of(tiles, sizeof(int64_t));
    int64_t *totals = on_device(&of_tiles, WRITE);
    FOR_TILES(tile, tiles) {
        int64_t chunk[CHUNK], before[RUNS + 1];
        const range own = share_of(count, tile, tiles);
        FOR_LANES(once, 1) before[RUNS] = 0;
        for (int64_t done = 0; done < own.count; done += CHUNK)
            scan_chunk(all, own.first + done, least(own.count - done, CHUNK), chunk, before);
        FOR_LANES(once, 1) totals[tile] = before[RUNS];
    }
    if (tiles == 1) {
        const int64_t *total = on_host(&of_tiles, READ);
        return failed() ? 0 : *total;
    }

    const int64_t total = running_totals(&of_tiles);
    FOR_TILES(earlier, tiles - 1) {
        const range own = share_of(count, earlier + 1, tiles);
        const int64_t before = totals[earlier];
        FOR_LANES(i, own.count)
            set_integer_at(all, own.first + i, integer_at(all, own.first + i) + before);
    }
    return failed() ? 0 : total;
}
