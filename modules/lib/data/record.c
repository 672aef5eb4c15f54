#include "data/record.h"

#include <stdio.h>
#include <string.h>

dense *record_add(record *to, const char *name, element_type type, int64_t length)
{
    named_array *added = allocate(1, sizeof *added);
    if (!added) return NULL;
    *added = (named_array){"", {.type = type, .shape = shape_of(1, &length)}, to->arrays};
    snprintf(added->name, sizeof added->name, "%s", name);
    to->arrays = added;
    dense_lay_flat(&added->array);
    return &added->array;
}

void record_add_parts(record *to, const char *name, element_type type, buffer *own)
{
    SCOPED_MEMORY int64_t *counts = allocate(comm_size(), sizeof *counts);
    dense *vector = record_add(to, name, type, comm_sum(own->count));
    if (!all_ok()) return;
    MPI_Allgather(&own->count, 1, MPI_INT64_T, counts, 1, MPI_INT64_T, MPI_COMM_WORLD);
    layout_free(&vector->layout);
    for (int64_t rank = 0, first = 0; rank < comm_size(); first += counts[rank++])
        layout_add(&vector->layout, (box){{first}, {counts[rank], 1, 1, 1}}, (int)rank);
    vector->data = *own;
    *own = (buffer){0};
}

static named_array *find(record *from, const char *name)
{
    named_array *one = from->arrays;
    while (one && strcmp(one->name, name) != 0) one = one->next;
    return one;
}

dense *record_array(record *from, const char *name)
{
    named_array *found = find(from, name);
    return found ? &found->array : NULL;
}

static void read_part(record *from, const char *name, range part, void *to)
{
    named_array *vector = find(from, name);
    if (failed() || !part.count) return;
    const size_t size = element_size(vector->array.type);
    from->bytes_read += part.count * (int64_t)size;
    if (from->file) {
        from->file->read(from->file, vector, part, to);
        return;
    }
    const placed_box *own = vector->array.layout.boxes.items;
    while (own->rank != comm_rank()) own++;
    const char *held = on_host(&vector->array.data, READ);
    if (held) memcpy(to, held + (part.first - own->box.start[0]) * size, part.count * size);
}

/* HDF5 takes one thread at a time. */
void record_read(record *from, const char *name, range part, void *to)
{
#pragma omp critical(record_read)
    read_part(from, name, part, to);
}

void record_load(record *of)
{
    for (named_array *one = of->arrays; one && of->file; one = one->next)
        record_read(of, one->name, own_share(one->array.shape.sizes[0]),
                    on_host(&one->array.data, WRITE));
}

void record_free(record *of)
{
    attributes_free(&of->scalars);
    if (of->file) of->file->close(of->file);
    while (of->arrays) {
        named_array *next = of->arrays->next;
        dense_free(&of->arrays->array);
        release(of->arrays);
        of->arrays = next;
    }
    *of = (record){0};
}
