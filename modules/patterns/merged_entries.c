#include "patterns/merged_entries.h"

#include "core/short_sort.h"
#include "core/sort.h"
#include "ranks/delivery.h"

#include <string.h>

/* By a sample of every rank's keys, evenly spaced. */
static void choose_owners(word *entries, int64_t count, int64_t length)
{
    enum { SAMPLES = 32 };
    SCOPED(list) own = {0};
    for (int64_t k = 0; k < SAMPLES && count && entries; k++)
        LIST_APPEND(&own, int64_t,
                    entries[count * (2 * k + 1) / (2L * SAMPLES) * length + ENTRY_KEY].integer);
    SCOPED(list) all = comm_gather_lists(&own, sizeof(int64_t));
    if (failed() || !all.count) return;
    sort_pairs(all.items, all.count);
    const int64_t *samples = all.items;
    for (int64_t i = 0, owner = 0; i < count; i++) {
        while (owner + 1 < comm_size() && entries[i * length + ENTRY_KEY].integer >=
                                              samples[all.count * (owner + 1) / comm_size()])
            owner++;
        entries[i * length + ENTRY_OWNER].integer = owner;
    }
}

/* Equal keys are folded in the order in which they came, which a stable sort keeps. */
static buffer merged_arrivals(const word *arrived, int64_t count, size_t size, fold_kind fold)
{
    const int64_t length = (int64_t)(size / sizeof(word));
    SCOPED(buffer) keys = buffer_of(count, sizeof(int64_t));
    SCOPED(buffer) payloads = buffer_of(count, sizeof(int64_t));
    int64_t *key = on_host(&keys, WRITE), *order = on_host(&payloads, WRITE);
    uint64_t differences = 0;
    for (int64_t i = 0; i < count && !failed(); i++) {
        key[i] = arrived[i * length + ENTRY_KEY].integer ^ INT64_MIN;
        order[i] = i;
        differences |= key[i] ^ key[0];
    }
    sort_by_key(&keys, &payloads, bit_length(differences));
    order = on_host(&payloads, READ);
    list merged = {0};
    word *last = NULL;
    for (int64_t i = 0; i < count && !failed(); i++) {
        const word *one = arrived + order[i] * length;
        if (last && last[ENTRY_KEY].integer == one[ENTRY_KEY].integer) {
            for (int64_t c = ENTRY_COUNT; c < length; c++)
                last[c] = folded_pair(c == ENTRY_COUNT ? WHOLE_SUM : fold, last[c], one[c]);
        } else {
            last = list_extend(&merged, 1, size);
            if (last) memcpy(last, one, size);
        }
    }
    return buffer_from_list(&merged, size);
}

void merge_entries(buffer *into, buffer *more, fold_kind fold)
{
    SCOPED(list) both = {0};
    const size_t size = more->size;
    const char *first = on_host(into, READ), *second = on_host(more, READ);
    if (failed()) return;
    if (into->count) append_text(&both, first, buffer_bytes(into));
    if (more->count) append_text(&both, second, buffer_bytes(more));
    const int64_t count = into->count + more->count;
    buffer_free(into);
    *into = merged_arrivals(both.items, count, size, fold);
}

void merge_across_ranks(buffer *entries, fold_kind fold, int64_t groups)
{
    if (comm_size() == 1) return;
    const size_t size = entries->size;
    const int64_t length = (int64_t)(size / sizeof(word));
    word *own = on_host(entries, UPDATE);
    if (!groups) choose_owners(own, entries->count, length);
    for (int64_t i = 0; groups && own && i < entries->count; i++)
        own[i * length + ENTRY_OWNER] = own[i * length + ENTRY_KEY];
    const partition owners = even_partition(groups ? groups : comm_size());
    int64_t count = 0;
    SCOPED_MEMORY word *arrived = deliver_to_owners(own, entries->count, size, &owners, &count);
    buffer_free(entries);
    *entries = merged_arrivals(arrived, count, size, fold);
}
