/* The entropy coder's alphabet and its tables. A number is a token and some extra bits, and each
 * context has its own frequencies for the tokens. */
#pragma once

#include "mgard/bits.h"

enum { TOKENS = 192, DIRECT_TOKENS = 16, FREQUENCY_BITS = 16, GUESS_BITS = 10 };

/* Numbers are below 2⁴⁸. From 16 on, a token holds the leading three bits, and their place. */
static inline uint64_t symbol_of(uint64_t context, uint64_t number)
{
    const uint64_t extra_bits = number < DIRECT_TOKENS ? 0 : 61 - __builtin_clzl(number | 1);
    const uint64_t token = (number >> extra_bits) + (extra_bits ? 4 * extra_bits + 4 : 0);
    return (number & ((1UL << extra_bits) - 1)) << 16 | context << 8 | token;
}

static inline uint32_t token_in(uint64_t symbol) { return symbol & 0xFF; }
static inline uint32_t context_in(uint64_t symbol) { return symbol >> 8 & 0xFF; }
static inline uint64_t extra_in(uint64_t symbol) { return symbol >> 16; }
static inline uint32_t extra_bits_of(uint32_t token)
{
    return token < DIRECT_TOKENS ? 0 : token / 4 - 2;
}
static inline uint64_t leading_bits_of(uint32_t token)
{
    return token < DIRECT_TOKENS ? token : 4 + token % 4;
}

typedef struct {
    uint32_t sure_zeros; /* the slots of token 0, if it is so common that a branch on it pays */
    uint32_t starts[TOKENS + 1]; /* of each token's slots, among 2^FREQUENCY_BITS */
    union {
        uint64_t reciprocals[TOKENS]; /* for an encoder: 2⁶⁴ over each token's slots, from below */
        uint8_t
            guesses[1 << GUESS_BITS]; /* for a decoder: the first token in each stretch of slots */
    };
} frequency_table;

/* Stores counts[contexts][TOKENS], and gives the tables that a reader will get. Returns about how
 * many bits the counted symbols will take. */
double put_frequencies(bit_writer *to, const int32_t *counts, int contexts,
                       frequency_table *tables);
void get_frequencies(bit_reader *from, int contexts, frequency_table *tables);
