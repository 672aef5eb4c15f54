/* Numbers distinct strings of words as they first come, so that what repeats is worked out once. */
#pragma once

#include "core/list.h"

typedef struct {
    int64_t *words;
    int64_t count, hash;
    int64_t note; /* the caller's, and at first NOT_NOTED */
} catalog_entry;

enum { NOT_NOTED = -1 };

typedef struct {
    list entries;
    int32_t *slots; /* [mask + 1]: an entry's number plus 1 */
    int64_t mask;
} catalog;

void catalog_free(catalog *of);

/* Gives 0 after a failure, so a catalog whose numbers are followed starts with a harmless entry. */
int32_t catalog_number(catalog *in, const int64_t *words, int64_t count);

static inline catalog_entry *catalog_at(const catalog *of, int64_t number)
{
    return (catalog_entry *)of->entries.items + number;
}

#define NUMBER_OF(in, ...) \
    catalog_number(in, (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__})))

/* Sets `result` to the expression, which is evaluated only for a number that has no note yet. */
#define REMEMBER(result, in, number, expression)                      \
    do {                                                              \
        const int32_t number_ = (number);                             \
        int64_t note_ = failed() ? 0 : catalog_at(in, number_)->note; \
        if (note_ == NOT_NOTED) {                                     \
            note_ = (expression);                                     \
            catalog_at(in, number_)->note = note_;                    \
        }                                                             \
        (result) = (__typeof__(result))note_;                         \
    } while (0)
