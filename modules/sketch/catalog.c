#include "sketch/catalog.h"

#include "core/error.h"
#include "core/random.h"

#include <string.h>

void catalog_free(catalog *of)
{
    FOR_ITEMS(catalog_entry, one, &of->entries) release(one->words);
    list_free(&of->entries);
    release(of->slots);
    *of = (catalog){0};
}

static void enlarge(catalog *of)
{
    const int64_t size = greatest(4 * (of->mask + 1), 64);
    int32_t *slots = allocate_zeroed(size, sizeof *slots);
    if (!slots) return;
    release(of->slots);
    of->slots = slots;
    of->mask = size - 1;
    for (int32_t k = 0; k < of->entries.count; k++) {
        int64_t at = catalog_at(of, k)->hash & of->mask;
        while (slots[at]) at = (at + 1) & of->mask;
        slots[at] = k + 1;
    }
}

int32_t catalog_number(catalog *in, const int64_t *words, int64_t count)
{
    if (2 * in->entries.count >= in->mask) enlarge(in);
    if (failed()) return 0;
    uint64_t mixed = 0;
    FOR_ALL(one, words, count) mixed = scramble(mixed + 1) ^ (uint64_t)*one;
    const int64_t hash = (int64_t)scramble(mixed);
    int64_t at = hash & in->mask;
    for (; in->slots[at]; at = (at + 1) & in->mask) {
        const catalog_entry *one = catalog_at(in, in->slots[at] - 1);
        if (one->hash == hash && one->count == count &&
            memcmp(one->words, words, count * sizeof *words) == 0)
            return in->slots[at] - 1;
    }
    int64_t *copy = duplicate(words, count, sizeof *words);
    LIST_APPEND(&in->entries, catalog_entry, copy, count, hash, NOT_NOTED);
    if (!failed()) return (in->slots[at] = (int32_t)in->entries.count) - 1;
    if (!in->entries.count || catalog_at(in, in->entries.count - 1)->words != copy) release(copy);
    return 0;
}
