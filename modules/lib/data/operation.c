#include "data/operation.h"

int operation_key_count(const operation *of)
{
    int count = 0;
    while (count < MOST_KEYS && of->keys[count].name) count++;
    return count;
}

int entry_count(const table_entry *entries, int most)
{
    int count = 0;
    while (count < most && entries[count].name) count++;
    return count;
}
