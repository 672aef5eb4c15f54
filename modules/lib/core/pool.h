/* Memory that is released all at once. */
#pragma once

#include "core/list.h"

typedef struct {
    list blocks;
} pool;

/* Zeroed. */
void *pool_allocate(pool *from, int64_t count, size_t size);

/* So many bytes, and a zero. */
char *pool_text(pool *from, const char *text, size_t length);

void pool_free(pool *of);
