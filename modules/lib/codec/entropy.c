/* A state lies in [2³¹, 2⁶³) and moves 32 bits at a time. It starts from 0, and stays below that
 * range until it has filled, so a lane costs only the half word that its last one leaves unused. */
#include "codec/entropy.h"

#include "codec/lanes.h"

#include <string.h>

enum { WIDEST_BUNDLE = 32, MOST_BUNDLES = 512, BYTES_A_LANE = 2048, JOINT_EXTRA_BITS = 15 };
#define LEAST_STATE (1UL << 31)

/* The Python package may be compiled by GCC. */
#if __has_builtin(__builtin_unpredictable)
#define UNPREDICTABLE __builtin_unpredictable
#else
#define UNPREDICTABLE(condition) __builtin_expect_with_probability(condition, true, 0.5)
#endif

typedef struct {
    uint64_t state;
    uint32_t next, end; /* words */
} coder_lane;

static inline range piece_of(int64_t first, int64_t end, int64_t piece, int64_t pieces)
{
    const int64_t from = (end - first) * piece / pieces;
    return (range){first + from, (end - first) * (piece + 1) / pieces - from};
}

/* Words go downward from the end of the lane's room, and are only counted once that is full. An
 * eager lane writes its next word whether or not that is due. */
static inline uint64_t make_room(coder_lane *lane, uint32_t *words, bool is_eager, uint64_t state,
                                 uint64_t limit)
{
    if (!is_eager && state < limit) return state;
    const bool is_full = state >= limit;
    const int64_t place = greatest((int64_t)lane->end - 1 - lane->next, 0);
    lane->next += is_full;
    words[place] = (uint32_t)state;
    return state >> 32 * is_full;
}

static inline void encode_symbol(coder_lane *lane, uint32_t *words, bool is_eager,
                                 const letter_code *codes, uint64_t symbol)
{
    const letter_code *code = &codes[letter_in(symbol)];
    const uint64_t frequency = (1 << FREQUENCY_BITS) - code->other_slots;
    uint64_t state = lane->state, extra = extra_in(symbol);
    uint32_t bits = code->extra_bits;
    for (; __builtin_expect(bits > JOINT_EXTRA_BITS, false); bits -= JOINT_EXTRA_BITS) {
        state = make_room(lane, words, is_eager, state, 1UL << (63 - JOINT_EXTRA_BITS));
        state = state << JOINT_EXTRA_BITS | extra % (1 << JOINT_EXTRA_BITS);
        extra >>= JOINT_EXTRA_BITS;
    }
    state = make_room(lane, words, is_eager, state, frequency << (63 - FREQUENCY_BITS - bits))
                << bits |
            extra;
    const uint64_t quotient =
        (uint64_t)((unsigned __int128)(2 * state) * code->reciprocal >> 64) >> code->shift;
    lane->state = state + code->start + quotient * code->other_slots;
}

static inline uint64_t refill(coder_lane *lane, const uint32_t *words, uint64_t state)
{
    const bool takes = (state < LEAST_STATE) & (lane->next < lane->end);
    const uint64_t filled = state << 32 | words[lane->next];
    lane->next += takes;
    return UNPREDICTABLE(takes) ? filled : state;
}

static inline uint64_t decode_number(coder_lane *lane, const uint32_t *words,
                                     const frequency_table *table)
{
    uint64_t state = lane->state;
    const uint32_t slot = state % (1 << FREQUENCY_BITS);
    if (slot < table->sure_zeros) {
        state = table->sure_zeros * (state >> FREQUENCY_BITS) + slot;
        lane->state =
            __builtin_expect(state < LEAST_STATE, false) ? refill(lane, words, state) : state;
        return 0;
    }
    uint32_t token = table->guesses[slot >> (FREQUENCY_BITS - GUESS_BITS)];
    while (table->starts[token + 1] <= slot) token++;
    const uint32_t start = table->starts[token];
    state = (table->starts[token + 1] - start) * (state >> FREQUENCY_BITS) + slot - start;
    uint32_t left = extra_bits_of(token), bits = left;
    while (__builtin_expect(bits > JOINT_EXTRA_BITS, false)) bits -= JOINT_EXTRA_BITS;
    uint64_t number = leading_bits_of(token);
    do {
        number = number << bits | (state & ((1UL << bits) - 1));
        state = refill(lane, words, state >> bits);
        left -= bits;
        bits = JOINT_EXTRA_BITS;
    } while (__builtin_expect(left, false));
    lane->state = state;
    return number;
}

typedef struct {
    const uint64_t *symbols;
    const int64_t *ends;
    int64_t count;
} run_list;

static inline range piece_of_run(run_list runs, int64_t run, int64_t piece, int64_t pieces)
{
    return piece_of(run ? runs.ends[run - 1] : 0, runs.ends[run], piece, pieces);
}

static buffer count_tokens(run_list runs, int64_t total, int contexts)
{
    enum { MOST_TILES = 128, FEWEST_SYMBOLS = 16384 };
    const int64_t tiles =
        least(least(device_width(), MOST_TILES), divide_up(total + 1, FEWEST_SYMBOLS));
    const int64_t size = (int64_t)contexts * CONTEXT_LETTERS;
    SCOPED(buffer) partial = buffer_of(tiles * size, sizeof(int32_t));
    buffer made = buffer_of(size, sizeof(int32_t));
    int32_t *counts = on_device(&partial, WRITE), *sums = on_device(&made, WRITE);
    FOR_TILES(tile, tiles) {
        int32_t *own = counts + tile * size;
        FOR_LANES(i, size) own[i] = 0;
        for (int64_t run = 0; run < runs.count; run++) {
            const range part = piece_of_run(runs, run, tile, tiles);
            FOR_COLLIDING_LANES(i, part.count)
                lane_add(&own[letter_in(runs.symbols[part.first + i])], 1);
        }
    }
    FOR_TILES(tile, 1) {
        FOR_LANES(i, size) sums[i] = 0;
        FOR_STEPS_AND_LANES(other, tiles, i, size) sums[i] += counts[other * size + i];
    }
    return made;
}

/* Lane k has the words from k · room on. Returns the most that any wanted. */
static int64_t encode_lanes(run_list runs, const letter_code *codes, entropy_decoder *shape,
                            int64_t room, bool has_many_words)
{
    const int64_t bundles = shape->bundles, width = shape->width;
    buffer_free(&shape->words);
    shape->words = buffer_of(bundles * width * room, sizeof(uint32_t));
    uint32_t *all_words = on_device(&shape->words, WRITE);
    coder_lane *results = on_device(&shape->lanes, WRITE);
    FOR_NARROW_TILES(bundle, bundles, width) {
        coder_lane lanes[WIDEST_BUNDLE];
        const bool is_eager = STORES_BEAT_BRANCHES && has_many_words;
        uint32_t *words = all_words + bundle * width * room;
        FOR_LANES(l, width) lanes[l] = (coder_lane){.end = (uint32_t)room};
        for (int64_t run = runs.count - 1; run >= 0; run--) {
            const range part = piece_of_run(runs, run, bundle, bundles);
            const int64_t steps = part.count / width;
            const uint64_t *tail = runs.symbols + part.first + steps * width;
            FOR_COLLIDING_LANES(l, part.count % width)
                encode_symbol(&lanes[l], words + l * room, is_eager, codes, tail[l]);
            FOR_STEPS_AND_SCALAR_LANES(back, steps, l, width)
                encode_symbol(&lanes[l], words + l * room, is_eager, codes,
                              tail[l - (back + 1) * width]);
        }
        FOR_COLLIDING_LANES(l, width) {
            for (uint64_t state = lanes[l].state; state;)
                state = make_room(&lanes[l], words + l * room, false, state, 1);
            results[bundle * width + l] = lanes[l];
        }
    }
    results = on_host(&shape->lanes, READ);
    int64_t most = 0;
    for (int64_t k = 0; k < bundles * width && !failed(); k++)
        most = greatest(most, results[k].next);
    return most;
}

/* More lanes keep more of a GPU busy, and each costs about three bytes. */
static void choose_lanes(entropy_decoder *shape, int64_t bytes, int64_t symbols)
{
    const int64_t wanted = greatest(bytes / BYTES_A_LANE, symbols >= 1 << 19   ? 16
                                                          : symbols >= 1 << 12 ? 4
                                                                               : 1);
    shape->width = wanted >= 512 ? WIDEST_BUNDLE : wanted >= 16 ? 8 : least(wanted, 4);
    shape->bundles = least(1L << bit_length(wanted / shape->width / 2), MOST_BUNDLES);
    shape->lanes = buffer_of(shape->bundles * shape->width, sizeof(coder_lane));
}

static int length_order(int64_t previous) { return (int)greatest(bit_length(previous) - 4, 0); }

void entropy_encode(bit_writer *to, const uint64_t *symbols, const int64_t *run_ends, int64_t runs,
                    int contexts)
{
    int64_t *copy = duplicate(run_ends, runs, sizeof *copy);
    SCOPED(buffer) ends = buffer_adopt((void *)&copy, runs, sizeof *copy);
    const run_list all = {symbols, on_device(&ends, READ), runs};
    const int64_t total = runs ? run_ends[runs - 1] : 0;
    SCOPED(buffer) counts = count_tokens(all, total, contexts);
    SCOPED(buffer) codes = buffer_of(counts.count, sizeof(letter_code));
    SCOPED(entropy_decoder) shape = {0};
    const int32_t *counted_tokens = on_host(&counts, READ);
    letter_code *made = on_host(&codes, WRITE);
    if (failed()) return;
    const int64_t bytes = (int64_t)put_frequencies(to, counted_tokens, contexts, made) / 8;
    choose_lanes(&shape, bytes, total);

    int64_t room = bytes / shape.lanes.count + 16;
    const bool has_many_words = 8 * bytes > 2 * total;
    const int64_t needed = encode_lanes(all, on_device(&codes, READ), &shape, room, has_many_words);
    if (needed >= room)
        encode_lanes(all, on_device(&codes, READ), &shape, room = needed + 1, has_many_words);
    const coder_lane *lanes = on_host(&shape.lanes, READ);
    const uint32_t *words = on_host(&shape.words, READ);
    if (failed()) return;
    put_number(to, shape.bundles - 1, 0);
    put_number(to, shape.width - 1, 0);
    for (int64_t k = 0, previous = 0; k < shape.lanes.count; previous = lanes[k++].next)
        put_signed(to, lanes[k].next - previous, length_order(previous));
    for (int64_t k = 0; k < shape.lanes.count; k++)
        put_bytes(to, words + (k + 1) * room - lanes[k].next,
                  lanes[k].next * (int64_t)sizeof *words);
}

void entropy_open(entropy_decoder *made, bit_reader *from, int contexts)
{
    *made = (entropy_decoder){.tables = buffer_of(contexts, sizeof(frequency_table))};
    frequency_table *tables = on_host(&made->tables, WRITE);
    if (failed()) return;
    get_frequencies(from, contexts, tables);
    made->bundles = 1 + get_number(from, 0, MOST_BUNDLES - 1);
    made->width = 1 + get_number(from, 0, WIDEST_BUNDLE - 1);
    made->lanes = buffer_of(made->bundles * made->width, sizeof(coder_lane));
    coder_lane *lanes = on_host(&made->lanes, WRITE);
    int64_t total = 0, length = 0;
    for (int64_t k = 0; k < made->lanes.count && !failed(); k++, total += length) {
        length += get_signed(from, length_order(length), from->size);
        expect_intact(length >= 0 && total + length < least(from->size, INT32_MAX),
                      "a lane is too long");
        lanes[k] = (coder_lane){0, (uint32_t)total, (uint32_t)(total + length)};
    }
    const void *stored = get_bytes(from, total * (int64_t)sizeof(uint32_t));
    /* A lane looks at its next word even when it has none. */
    made->words = buffer_of(total + 1, sizeof(uint32_t));
    uint32_t *words = on_host(&made->words, WRITE);
    if (failed()) return;
    memcpy(words, stored, total * sizeof *words);
    words[total] = 0;
    for (coder_lane *lane = lanes; lane < lanes + made->lanes.count; lane++)
        lane->state = refill(lane, words, refill(lane, words, 0));
}

void entropy_decode(entropy_decoder *from, uint64_t *symbols, int64_t count)
{
    const int64_t bundles = from->bundles, width = from->width;
    const frequency_table *tables = on_device(&from->tables, READ);
    const uint32_t *words = on_device(&from->words, READ);
    coder_lane *kept = on_device(&from->lanes, UPDATE);
    FOR_NARROW_TILES(bundle, bundles, width) {
        coder_lane lanes[WIDEST_BUNDLE];
        const range part = piece_of(0, count, bundle, bundles);
        const int64_t steps = part.count / width;
        uint64_t *own = symbols + part.first, *tail = own + steps * width;
        FOR_LANES(l, width) lanes[l] = kept[bundle * width + l];
        FOR_STEPS_AND_SCALAR_LANES(turn, steps, l, width)
            own[turn * width + l] = decode_number(&lanes[l], words, &tables[own[turn * width + l]]);
        FOR_COLLIDING_LANES(l, part.count % width)
            tail[l] = decode_number(&lanes[l], words, &tables[tail[l]]);
        FOR_LANES(l, width) kept[bundle * width + l] = lanes[l];
    }
}

void entropy_decoder_free(entropy_decoder *of)
{
    FREE_BUFFERS(&of->tables, &of->words, &of->lanes);
}
