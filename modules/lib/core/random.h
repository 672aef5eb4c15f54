/* Random numbers that are a function of a seed and an index, and so do not depend on the ranks, the
 * threads or the device. Users' results rest on these values: never change them. */
#pragma once

#include <stdint.h>

/* SplitMix64's finalizer (Steele, Lea and Flood, 2014). */
static inline uint64_t scramble(uint64_t x)
{
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

/* Number `index` of a stream. A stream is itself such a number, so streams can be nested. */
static inline uint64_t random_bits(uint64_t stream, uint64_t index)
{
    return scramble(stream + (index + 1) * 0x9e3779b97f4a7c15U);
}

/* Uniform on [-1, 1), with `digits` random binary digits. */
static inline double signed_unit(uint64_t bits, int digits)
{
    return (double)((int64_t)bits >> (64 - digits)) / (double)((int64_t)1 << (digits - 1));
}

/* The k-th of some samples from [0, n). Steps of the golden ratio fall in with no grid's period. */
static inline int64_t sample_of(int64_t k, int64_t samples, int64_t n)
{
    return samples == n ? k : n * (uint32_t)((uint64_t)k * 0x9e3779b9U) >> 32;
}

/* Where a shuffle of [0, n) puts an index: a Feistel network over the next power of four, taken
 * again until it lands within n. */
static inline int64_t shuffled_index(uint64_t stream, int64_t index, int64_t n)
{
    const int half = (65 - __builtin_clzl(n)) / 2;
    const uint64_t mask = (1UL << half) - 1;
    do {
        uint64_t left = (uint64_t)index >> half, right = index & mask;
        for (uint64_t round = 0; round < 4; round++) {
            const uint64_t mixed = left ^ (random_bits(stream, right << 2 | round) & mask);
            left = right, right = mixed;
        }
        index = (int64_t)(left << half | right);
    } while (index >= n);
    return index;
}
