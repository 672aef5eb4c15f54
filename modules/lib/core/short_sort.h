/* Sorts a few items within one lane. */
#pragma once

#include "core/arithmetic.h"

/* Shell's sort. Short rows come nearly in order, and need only its last pass. */
#define DEFINE_SHELL_SORT(name, type)                                  \
    static inline void name(type items[], int64_t count)               \
    {                                                                  \
        enum { SHORT = 40 };                                           \
        for (int64_t gap = count < SHORT ? 1 : count / 5; gap;         \
             gap = gap < 3 ? gap - 1 : gap * 5 / 13 | 1) {             \
            for (int64_t i = gap; i < count; i++) {                    \
                const type item = items[i];                            \
                int64_t at = i;                                        \
                for (; at >= gap && items[at - gap] > item; at -= gap) \
                    items[at] = items[at - gap];                       \
                items[at] = item;                                      \
            }                                                          \
        }                                                              \
    }

DEFINE_SHELL_SORT(sort_indices, int32_t)
DEFINE_SHELL_SORT(sort_pairs, int64_t)

/* An index and where it came from, as one item that sorts by the index. */
static inline int64_t pair_of(int64_t index, int64_t source) { return index * (1L << 32) + source; }
static inline int32_t index_of_pair(int64_t pair) { return (int32_t)(pair >> 32); }
static inline int64_t source_of_pair(int64_t pair) { return (uint32_t)pair; }

enum { RANKED_AT_ONCE = 16, MOST_RANKED = 8 * RANKED_AT_ONCE };
typedef int32_t ranked_places __attribute__((ext_vector_type(RANKED_AT_ONCE)));

/* Of different items, each belongs at the number of lesser ones, which takes no branch. Finds that
 * for those from `first` on; past the end, the last repeats. */
static inline void rank_items(const int32_t *items, int64_t stride, int64_t count, int64_t first,
                              ranked_places *places)
{
    ranked_places own, lesser = 0;
#pragma unroll
    for (int i = 0; i < RANKED_AT_ONCE; i++) own[i] = items[least(first + i, count - 1) * stride];
#pragma nounroll
    for (int64_t j = 0; j < count; j++) lesser -= items[j * stride] < own;
    *places = lesser;
}
