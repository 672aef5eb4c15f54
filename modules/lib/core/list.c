#include "core/list.h"

#include <string.h>

bool list_reserve(list *array, int64_t capacity, size_t size)
{
    void *items = array->items ? reallocate(array->items, array->capacity, capacity, size)
                               : allocate(capacity, size);
    if (!items) return false;
    array->items = items;
    array->capacity = capacity;
    return true;
}

void list_free(list *array)
{
    release(array->items);
    *array = (list){0};
}

void append_text(list *text, const char *piece, size_t length)
{
    char *end = list_extend(text, (int64_t)length, 1);
    if (end) memcpy(end, piece, length);
}
