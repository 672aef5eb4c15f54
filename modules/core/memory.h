/* Host memory. A request that cannot be met records a failure and gives NULL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Declares a variable that TYPE_free() destroys on every way out of its block. */
#define SCOPED(type) __attribute__((cleanup(type##_free))) type
/* The same for a pointer from allocate(). */
#define SCOPED_MEMORY __attribute__((cleanup(release_scoped)))

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* Memory for count elements, aligned for vector loads. A count of 0 is valid. */
void *allocate(int64_t count, size_t size);
void *allocate_zeroed(int64_t count, size_t size);
void *duplicate(const void *from, int64_t count, size_t size);
void release(void *memory);
void release_scoped(void *variable);

/* The memory that the ranks of this node share; with 0, what the system allows them. */
void memory_set_node(int64_t bytes, int ranks);

double memory_of_node(void);

/* What this rank has from allocate() now. */
int64_t memory_held(void);

/* Fails unless every rank of the node could have this much more. */
bool memory_fits_each_rank(double bytes);

/* An array that grows at its end. */
typedef struct {
    void *items; /* [capacity], of which count are in use */
    int64_t count, capacity;
} list;

bool list_reserve(list *array, int64_t capacity, size_t size);
void list_free(list *array);

/* Adds room for more items and returns the first of them. */
static inline void *list_extend(list *array, int64_t more, size_t size)
{
    const int64_t count = array->count;
    if ((count + more > array->capacity || !array->items) &&
        !list_reserve(array, count + more + count / 2 + 16, size))
        return NULL;
    array->count += more;
    return (char *)array->items + count * size;
}

/* Adds one item, given by its type and initializer. */
#define LIST_APPEND(array, type, ...)                      \
    do {                                                   \
        void *slot_ = list_extend(array, 1, sizeof(type)); \
        if (slot_) *(type *)slot_ = (type){__VA_ARGS__};   \
    } while (0)

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t greatest(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }
