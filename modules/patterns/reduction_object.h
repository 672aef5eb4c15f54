/* Where one rank's keys and values are merged as they come, so that no pair is stored. A key has a
 * slot by its distance from the least, or where that would waste memory, by a hash table. */
#pragma once

#include "core/buffer.h"
#include "formula/machine.h"

/* A block of items, on the device. */
typedef struct {
    int64_t count;
    const int64_t *keys, *kept; /* with no `kept`, all are */
    const word *values;         /* [count][width] */
} item_block;

typedef struct {
    fold_kind fold;
    int64_t width;
    int64_t least, greatest, items; /* of the keys that have been surveyed */
    bool is_hashed;
    buffer
        keys; /* of a hash table: int64_t [a power of two], and a slot for the mark of a free one */
    int64_t key_count;

    int64_t slots, copies; /* no copies if blocks are sorted instead */
    buffer table;          /* [copy][slots + 2][1 + width]: a count, and the values */
    buffer block_slots;
} reduction_object;

reduction_object reduction_object_of(fold_kind fold, int64_t width);
void reduction_object_free(reduction_object *of);

/* Unless the keys' range is given, all blocks are surveyed first. If that shows a need for hashing,
 * their keys are then all noted. */
void survey_keys(reduction_object *of, item_block block);
bool needs_hashing(reduction_object *of);
void note_keys(reduction_object *of, item_block block);

void open_slots(reduction_object *of, int64_t items);
void merge_block(reduction_object *of, item_block block);

/* An entry is these words, and then its values. */
enum { ENTRY_OWNER, ENTRY_KEY, ENTRY_COUNT, ENTRY_VALUES };

/* Those of the keys that occurred, rising. `strays` counts the items with keys outside the range.
 */
buffer take_entries(reduction_object *of, int64_t *strays);

ELEMENTARY word folded_pair(int64_t fold, word total, word more)
{
    fold_into((fold_kind)fold, (fold_state){&total}, &more, NULL, 1);
    return total;
}
