#include "core/attributes.h"

#include <string.h>

static size_t data_bytes(attribute_type type, int64_t length, const void *data)
{
    if (type == ATTRIBUTE_TEXT) return strlen(data) + 1;
    const size_t each = type == ATTRIBUTE_BOOLEAN ? sizeof(bool) : sizeof(double);
    return length == SCALAR ? each : each * length;
}

void set_attribute(attributes *all, const char *name, attribute_type type, int64_t length,
                   const void *data)
{
    attribute **link = &all->first;
    while (*link && strcmp((*link)->name, name) != 0) link = &(*link)->next;

    /* One block holds the attribute, its data and its name. */
    const size_t bytes = data_bytes(type, length, data), name_bytes = strlen(name) + 1;
    attribute *made = allocate(1, sizeof *made + bytes + name_bytes);
    if (!made) return;
    *made = (attribute){.type = type, .length = length, .next = *link ? (*link)->next : NULL};
    made->data = memcpy(made + 1, data, bytes);
    made->name = memcpy((char *)made->data + bytes, name, name_bytes);
    release(*link);
    *link = made;
}

void set_integer(attributes *all, const char *name, int64_t value)
{
    set_attribute(all, name, ATTRIBUTE_INTEGER, SCALAR, &value);
}

void set_real(attributes *all, const char *name, double value)
{
    set_attribute(all, name, ATTRIBUTE_REAL, SCALAR, &value);
}

void set_boolean(attributes *all, const char *name, bool value)
{
    set_attribute(all, name, ATTRIBUTE_BOOLEAN, SCALAR, &value);
}

void set_text(attributes *all, const char *name, const char *text)
{
    set_attribute(all, name, ATTRIBUTE_TEXT, SCALAR, text);
}

const void *find_attribute(const attributes *all, const char *name, attribute_type type)
{
    for (const attribute *one = all->first; one; one = one->next)
        if (one->type == type && strcmp(one->name, name) == 0) return one->data;
    return NULL;
}

const void *find_list(const attributes *all, const char *name, attribute_type type, int64_t count)
{
    const attribute *one = all->first;
    while (one && strcmp(one->name, name) != 0) one = one->next;
    return one && one->type == type && (one->length == SCALAR ? 1 : one->length) == count
               ? one->data
               : NULL;
}

void remove_attribute(attributes *all, const char *name)
{
    attribute **link = &all->first;
    while (*link && strcmp((*link)->name, name) != 0) link = &(*link)->next;
    attribute *removed = *link;
    if (removed) *link = removed->next;
    release(removed);
}

void copy_attributes(attributes *to, const attributes *from)
{
    for (const attribute *one = from->first; one; one = one->next)
        set_attribute(to, one->name, one->type, one->length, one->data);
}

int64_t attribute_bytes(const attributes *all)
{
    enum { HEADER = 128 };
    size_t bytes = 0;
    for (const attribute *one = all->first; one; one = one->next)
        bytes += HEADER + strlen(one->name) + data_bytes(one->type, one->length, one->data);
    return (int64_t)bytes;
}

void attributes_free(attributes *all)
{
    while (all->first) {
        attribute *next = all->first->next;
        release(all->first);
        all->first = next;
    }
}
