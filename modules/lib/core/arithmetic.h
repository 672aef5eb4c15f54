/* Whole numbers and ranges of them, for kernels and the host alike. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t greatest(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }
static inline int bit_length(uint64_t value) { return value ? 64 - __builtin_clzl(value) : 0; }

typedef struct {
    int64_t first, count;
} range;

/* One of `parts` consecutive shares of [0, total), whose sizes differ by at most 1. */
static inline range share_of(int64_t total, int64_t part, int64_t parts)
{
    const int64_t each = total / parts, larger = total % parts;
    return (range){part * each + least(part, larger), each + (part < larger)};
}
