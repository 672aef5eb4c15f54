#include "core/pool.h"

#include <string.h>

void *pool_allocate(pool *from, int64_t count, size_t size)
{
    void **held = (void **)list_extend(&from->blocks, 1, sizeof(void *));
    return held ? (*held = allocate_zeroed(count, size)) : NULL;
}

char *pool_text(pool *from, const char *text, size_t length)
{
    char *copy = pool_allocate(from, (int64_t)length + 1, 1);
    return copy && length ? memcpy(copy, text, length) : copy;
}

void pool_free(pool *of)
{
    for (int64_t i = 0; i < of->blocks.count; i++) release(((void **)of->blocks.items)[i]);
    list_free(&of->blocks);
}
