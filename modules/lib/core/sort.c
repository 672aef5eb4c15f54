/* A radix sort, from the least significant digit. For each digit, the tiles count their shares, a
 * scan gives each tile its places, and the tiles move their keys there a chunk at a time. */
#include "core/sort.h"

#include "core/kernel.h"
#include "core/scan.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

/* A lane ranks one run of a chunk, in order, which keeps the sort stable. */
enum { RUNS = 32, RUN_LENGTH = 68, CHUNK = RUNS * RUN_LENGTH };

typedef struct {
    const uint64_t *keys, *payloads;
    uint64_t *new_keys, *new_payloads;
    int64_t count, tiles, shift;
} radix_pass;

typedef struct {
    int64_t next_places[DIGITS], chunk_places[DIGITS];
    uint16_t before_run[RUNS][DIGITS];   /* the chunk's keys with this digit, in earlier runs */
    uint8_t digits[CHUNK], ranks[CHUNK]; /* a key's rank is among its digit's in its run */
} chunk_ranking;

static inline uint8_t digit_of(const radix_pass *pass, int64_t i)
{
    return (uint8_t)(pass->keys[i] >> pass->shift);
}

/* Leaves a 0, and then the counts by digit and tile. */
static void count_digits(radix_pass pass, int64_t *counts)
{
    FOR_TILES(tile, pass.tiles) {
        uint64_t seen[DIGITS];
        const range own = share_of(pass.count, tile, pass.tiles);
        FOR_LANES(digit, DIGITS) seen[digit] = 0;
        FOR_COLLIDING_LANES(i, own.count) lane_add(&seen[digit_of(&pass, own.first + i)], 1);
        FOR_LANES(digit, DIGITS) counts[1 + digit * pass.tiles + tile] = (int64_t)seen[digit];
        FOR_LANES(once, tile == 0) counts[0] = 0;
    }
}

TILE_FUNCTION void move_chunk(const radix_pass *pass, int64_t first, int64_t length,
                              chunk_ranking *r)
{
    FOR_LANES(i, length) r->digits[i] = digit_of(pass, first + i);
    FOR_STEPS_AND_LANES(run, RUNS, digit, DIGITS) r->before_run[run][digit] = 0;
    FOR_COLLIDING_LANES(run, RUNS)
        for (int64_t i = run * RUN_LENGTH; i < least((run + 1) * RUN_LENGTH, length); i++)
            r->ranks[i] = (uint8_t)r->before_run[run][r->digits[i]]++;
    FOR_LANES(digit, DIGITS) {
        uint16_t before = 0;
#pragma unroll
        for (int run = 0; run < RUNS; run++) {
            const uint16_t in_run = r->before_run[run][digit];
            r->before_run[run][digit] = before;
            before += in_run;
        }
        r->chunk_places[digit] = r->next_places[digit];
        r->next_places[digit] += before;
    }
    FOR_COLLIDING_LANES(i, length) {
        const uint8_t digit = r->digits[i];
        const int64_t place =
            r->chunk_places[digit] + r->before_run[(uint32_t)i / RUN_LENGTH][digit] + r->ranks[i];
        pass->new_keys[place] = pass->keys[first + i];
        pass->new_payloads[place] = pass->payloads[first + i];
    }
}

static void move_keys(radix_pass pass, const int64_t *starts)
{
    FOR_TILES(tile, pass.tiles) {
        chunk_ranking ranking;
        const range own = share_of(pass.count, tile, pass.tiles);
        FOR_LANES(digit, DIGITS) ranking.next_places[digit] = starts[digit * pass.tiles + tile];
        for (int64_t done = 0; done < own.count; done += CHUNK)
            move_chunk(&pass, own.first + done, least(own.count - done, CHUNK), &ranking);
    }
}

static void swap(buffer *a, buffer *b)
{
    const buffer held = *a;
    *a = *b;
    *b = held;
}

void sort_by_key(buffer *keys, buffer *payloads, int key_bits)
{
    const int64_t count = keys->count, tiles = least(divide_up(count, CHUNK), device_width());
    if (count < 2) return;
    SCOPED(buffer) new_keys = buffer_of(count, sizeof(uint64_t));
    SCOPED(buffer) new_payloads = buffer_of(count, sizeof(uint64_t));
    SCOPED(buffer) starts = buffer_of(1 + DIGITS * tiles, sizeof(int64_t));
    for (int shift = 0; shift < key_bits && !failed(); shift += DIGIT_BITS) {
        const radix_pass pass = {.keys = on_device(keys, READ),
                                 .payloads = on_device(payloads, READ),
                                 .new_keys = on_device(&new_keys, WRITE),
                                 .new_payloads = on_device(&new_payloads, WRITE),
                                 .count = count,
                                 .tiles = tiles,
                                 .shift = shift};
        count_digits(pass, on_device(&starts, WRITE));
        running_totals(&starts);
        move_keys(pass, on_device(&starts, READ));
        swap(keys, &new_keys);
        swap(payloads, &new_payloads);
    }
}

buffer starts_of_sorted(buffer *keys, int64_t count)
{
    buffer made = buffer_of(count + 1, sizeof(int64_t));
    const int64_t *sorted = on_device(keys, READ), length = keys->count;
    int64_t *starts = on_device(&made, WRITE);
    FOR_EACH(key, count + 1) {
        int64_t low = 0;
        for (int64_t high = length; low < high;) {
            const int64_t middle = low + (high - low) / 2;
            if (sorted[middle] < key)
                low = middle + 1;
            else
                high = middle;
        }
        starts[key] = low;
    }
    return made;
}
