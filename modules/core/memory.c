#include "core/memory.h"

#include "core/error.h"
#include "core/text.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

static size_t bytes_held;

/* Linux grants more than it has and kills the process later, so refuse that here. */
static bool fits(double bytes)
{
    static double installed;
    if (!installed) installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    if (failed()) return false;
    return (double)bytes_held + bytes <= installed ||
           fail(STEP_FAILED, "out of memory: a rank that holds %s needs %s more, on a node with %s",
                bytes_text((double)bytes_held).text, bytes_text(bytes).text,
                bytes_text(installed).text);
}

static void *account(void *memory, size_t bytes)
{
    if (!memory) {
        fail(STEP_FAILED, "out of memory: a rank that holds %s was refused %s more",
             bytes_text((double)bytes_held).text, bytes_text((double)bytes).text);
        return NULL;
    }
    bytes_held += malloc_usable_size(memory);
    return memory;
}

void *allocate(int64_t count, size_t size)
{
    if (!fits((double)count * (double)size)) return NULL;
    const int64_t bytes = greatest(count * (int64_t)size, 1);
    /* Huge pages make the first touch several times cheaper, and spare the TLB in sweeps. */
    const bool huge = bytes >= HUGE_PAGE;
    void *memory = NULL;
    if (!posix_memalign(&memory, huge ? HUGE_PAGE : CACHE_LINE, bytes) && huge)
        madvise(memory, bytes, MADV_HUGEPAGE);
    return account(memory, bytes);
}

void *allocate_zeroed(int64_t count, size_t size)
{
    void *memory = allocate(count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void *duplicate(const void *from, int64_t count, size_t size)
{
    void *memory = allocate(count, size);
    return memory && count ? memcpy(memory, from, count * size) : memory;
}

void release(void *memory)
{
    bytes_held -= malloc_usable_size(memory);
    free(memory);
}

void release_scoped(void *variable) { release(*(void **)variable); }

/* getrusage() would also count the memory of whatever program started this one. */
int64_t peak_resident_bytes(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    int64_t kibibytes = 0;
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", 6) == 0) kibibytes = strtol(line + 6, NULL, 10);
    if (status) fclose(status);
    return 1024 * kibibytes;
}

bool list_reserve(list *array, int64_t capacity, size_t size)
{
    if (!array->items) {
        array->items = allocate(capacity, size);
        array->capacity = array->items ? capacity : 0;
        return array->items;
    }
    if (!fits((double)(capacity - array->capacity) * (double)size)) return false;
    const size_t before = malloc_usable_size(array->items);
    void *items = account(realloc(array->items, capacity * size), capacity * size);
    if (!items) return false;
    bytes_held -= before;
    array->items = items;
    array->capacity = capacity;
    return true;
}

void list_free(list *array)
{
    release(array->items);
    *array = (list){0};
}
