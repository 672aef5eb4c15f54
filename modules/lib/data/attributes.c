#include "data/attributes.h"

#include <string.h>

static size_t data_bytes(attribute_type type, int64_t length, const void *data)
{
    if (type == ATTRIBUTE_OTHER) return 0;
    if (type == ATTRIBUTE_TEXT) return strlen(data) + 1;
    if (type == ATTRIBUTE_TEXTS) {
        size_t bytes = 0;
        for (; length > 0; length--) bytes += strlen((const char *)data + bytes) + 1;
        return bytes;
    }
    const size_t each = type == ATTRIBUTE_BOOLEAN ? sizeof(bool) : sizeof(double);
    return length == SCALAR ? each : each * length;
}

const attribute *attribute_named(const attributes *all, const char *name)
{
    attribute *one = all->first;
    while (one && strcmp(one->name, name) != 0) one = one->next;
    return one;
}

void put_attribute(attributes *all, attribute one)
{
    attribute **link = &all->first;
    while (*link && strcmp((*link)->name, one.name) != 0) link = &(*link)->next;

    /* One block holds the attribute, its data, its stored form and its name. */
    const size_t bytes = data_bytes(one.type, one.length, one.data),
                 name_bytes = strlen(one.name) + 1;
    attribute *made = allocate(1, sizeof *made + bytes + one.stored_bytes + name_bytes);
    if (!made) return;
    *made = one;
    made->next = *link ? (*link)->next : NULL;
    char *room = (char *)(made + 1);
    made->data = bytes ? memcpy(room, one.data, bytes) : room;
    made->stored = one.stored ? memcpy(room + bytes, one.stored, one.stored_bytes) : NULL;
    made->name = memcpy(room + bytes + one.stored_bytes, one.name, name_bytes);
    release(*link);
    *link = made;
}

void set_attribute(attributes *all, const char *name, attribute_type type, int64_t length,
                   const void *data)
{
    put_attribute(all, (attribute){(char *)name, type, length, (void *)data});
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
    const attribute *one = attribute_named(all, name);
    return one && one->type == type ? one->data : NULL;
}

const void *find_list(const attributes *all, const char *name, attribute_type type, int64_t count)
{
    const attribute *one = attribute_named(all, name);
    return one && one->type == type && (one->length == SCALAR ? 1 : one->length) == count
               ? one->data
               : NULL;
}

bool has_attribute(const attributes *all, const char *name) { return attribute_named(all, name); }

void rename_attribute(attributes *all, const char *name, const char *new_name)
{
    attribute renamed = *attribute_named(all, name);
    renamed.name = (char *)new_name;
    put_attribute(all, renamed);
    remove_attribute(all, name);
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
    for (const attribute *one = from->first; one; one = one->next) put_attribute(to, *one);
}

void describe_attribute(const attribute *one, list *bytes)
{
    const int64_t form[] = {one ? (int64_t)one->type : -1, one ? one->length : 0};
    append_text(bytes, (const char *)form, sizeof form);
    if (one) append_text(bytes, one->data, data_bytes(one->type, one->length, one->data));
}

int64_t attribute_bytes(const attributes *all)
{
    /* An empty string of variable length takes one byte in a stored form, and 40 in a file. */
    enum { HEADER = 128, STORED_GROWTH = 40 };
    size_t bytes = 0;
    for (const attribute *one = all->first; one; one = one->next)
        bytes +=
            HEADER + strlen(one->name) + data_bytes(one->type, one->length, one->data) +
            STORED_GROWTH * (one->stored_bytes + (one->type == ATTRIBUTE_TEXTS ? one->length : 0));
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
