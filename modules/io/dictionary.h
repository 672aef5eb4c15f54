/* The distinct words of a text, numbered as they first come. */
#pragma once

#include "core/list.h"
#include "core/random.h"

#include <string.h>

enum { SHORT_WORD = 16 };

/* A short word is its own key. A long one has a hash, and a mark that no letters can make. */
typedef struct {
    uint64_t key[2];
    int64_t number;
    int64_t note; /* the caller's, and at first -1 */
} dictionary_entry;

typedef struct {
    dictionary_entry *entries; /* [mask + 1]; a free one has a key of 0 */
    int64_t mask;
    list letters; /* the words, each with a 0 after it */
    list starts;  /* int64_t */
} dictionary;

dictionary dictionary_of(void);
void dictionary_free(dictionary *of);

static inline const char *word_numbered(const dictionary *of, int64_t number)
{
    return (const char *)of->letters.items + ((const int64_t *)of->starts.items)[number];
}

/* Adds the word if it is new. The entry lasts until the next is added; NULL after a failure. */
dictionary_entry *enter_word(dictionary *in, const char *word, int64_t length);

static inline int64_t home_of_key(const dictionary *of, uint64_t low, uint64_t high)
{
    return (int64_t)((low + high * 0xbf58476d1ce4e5b9U) * 0x9e3779b97f4a7c15U >> 32) & of->mask;
}

/* The same, where SHORT_WORD bytes can be read from its start. */
static inline dictionary_entry *enter_padded_word(dictionary *in, const char *word, int64_t length)
{
    static const uint8_t window[2 * SHORT_WORD] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                   255, 255, 255, 255, 255, 255, 255, 255};
    if (length > SHORT_WORD) return enter_word(in, word, length);
    uint64_t key[2], kept[2];
    memcpy(key, word, sizeof key);
    memcpy(kept, window + SHORT_WORD - length, sizeof kept);
    const uint64_t low = key[0] & kept[0], high = key[1] & kept[1];
    for (int64_t at = home_of_key(in, low, high); in->entries[at].key[0]; at = (at + 1) & in->mask)
        if (!((in->entries[at].key[0] ^ low) | (in->entries[at].key[1] ^ high)))
            return &in->entries[at];
    return enter_word(in, word, length);
}
