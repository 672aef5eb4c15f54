#include "data/record.h"

#include <stdio.h>
#include <string.h>

record record_of_type(const char *type)
{
    record made = {0};
    snprintf(made.type, sizeof made.type, "%s", type);
    return made;
}

dense *record_add(record *to, const char *name, element_type type, shape of)
{
    named_array *added = allocate(1, sizeof *added);
    if (!added) return NULL;
    *added = (named_array){"", {.type = type, .shape = of}, to->arrays};
    snprintf(added->name, sizeof added->name, "%s", name);
    to->arrays = added;
    dense_lay_flat(&added->array);
    return &added->array;
}

void record_add_parts(record *to, const char *name, element_type type, buffer *own)
{
    SCOPED(partition) parts = partition_of_counts(own->count);
    dense *vector = record_add(to, name, type, shape_of(1, &parts.total));
    if (!all_ok()) return;
    layout_free(&vector->layout);
    vector->layout = layout_of_ranges(vector->shape, &parts);
    vector->data = buffer_take(own);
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
    named_array *member = find(from, name);
    if (failed() || !part.count) return;
    const size_t size = element_size(member->array.type);
    from->bytes_read += part.count * (int64_t)size;
    if (from->file) {
        from->file->read(from->file, member, part, to);
        return;
    }
    box_source *source = member->array.source;
    if (source) return source->read(source, (box){{part.first}, {part.count, 1, 1, 1}}, to);
    const placed_box *own = member->array.layout.boxes.items;
    while (own->rank != comm_rank()) own++;
    const char *held = on_host(&member->array.data, READ);
    if (held)
        memcpy(to, held + (part.first - box_flat_start(member->array.shape, own->box)) * size,
               part.count * size);
}

/* HDF5 takes one thread at a time. */
void record_read(record *from, const char *name, range part, void *to)
{
#pragma omp critical(record_read)
    read_part(from, name, part, to);
}

void record_load(record *of)
{
    if (of->form && !of->arrays) of->form->add_arrays(of->form, of);
    for (named_array *one = of->arrays; one && of->file; one = one->next)
        record_read(of, one->name, own_share(shape_count(one->array.shape)),
                    on_host(&one->array.data, WRITE));
}

static void drop_arrays(record *of)
{
    while (of->arrays) {
        named_array *next = of->arrays->next;
        dense_free(&of->arrays->array);
        release(of->arrays);
        of->arrays = next;
    }
}

void record_unload(record *of)
{
    if (of->form && !of->file) drop_arrays(of);
}

void record_free(record *of)
{
    attributes_free(&of->scalars);
    if (of->file) of->file->close(of->file);
    if (of->form) of->form->close(of->form);
    drop_arrays(of);
    of->file = NULL;
    of->form = NULL;
    of->bytes_read = 0;
}
