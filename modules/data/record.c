#include "data/record.h"

#include <string.h>

dense *record_add(record *to, const char *name, element_type type, int64_t length)
{
    named_array *added = allocate(1, sizeof *added);
    if (!added) return NULL;
    *added = (named_array){name, {.type = type, .shape = shape_of(1, &length)}, to->arrays};
    to->arrays = added;
    dense_lay_flat(&added->array);
    return &added->array;
}

dense *record_array(record *from, const char *name)
{
    for (named_array *one = from->arrays; one; one = one->next)
        if (strcmp(one->name, name) == 0) return &one->array;
    return NULL;
}

void record_free(record *of)
{
    attributes_free(&of->scalars);
    while (of->arrays) {
        named_array *next = of->arrays->next;
        dense_free(&of->arrays->array);
        release(of->arrays);
        of->arrays = next;
    }
}
