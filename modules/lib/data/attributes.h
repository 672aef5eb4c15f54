/* Small named facts, the same on every rank: what a step reports, and what describes a value. */
#pragma once

#include "core/list.h"

typedef enum {
    ATTRIBUTE_INTEGER, /* int64_t */
    ATTRIBUTE_REAL,    /* double */
    ATTRIBUTE_BOOLEAN, /* bool */
    ATTRIBUTE_TEXT,    /* one UTF-8 string */
    ATTRIBUTE_TEXTS,   /* a list of those, end to end */
    ATTRIBUTE_OTHER,   /* known only by its stored form */
} attribute_type;

enum { SCALAR = -1 };

typedef struct attribute {
    char *name;
    attribute_type type;
    int64_t length; /* of a list, or SCALAR */
    void *data;
    struct attribute *next;

    /* If it came from a file: its exact type, shape and bytes there, which only `io` can read. */
    void *stored;
    size_t stored_bytes;
} attribute;

typedef struct {
    attribute *first;
} attributes;

/* Each copies its name and data, and replaces an attribute of the same name. */
void set_attribute(attributes *all, const char *name, attribute_type type, int64_t length,
                   const void *data);
void put_attribute(attributes *all, attribute one);
void set_integer(attributes *all, const char *name, int64_t value);
void set_real(attributes *all, const char *name, double value);
void set_boolean(attributes *all, const char *name, bool value);
void set_text(attributes *all, const char *name, const char *text);

/* NULL if there is none. */
const attribute *attribute_named(const attributes *all, const char *name);

/* An attribute's data; NULL if there is none of that name and type. */
const void *find_attribute(const attributes *all, const char *name, attribute_type type);

/* The same, for exactly so many elements. A scalar counts as one. */
const void *find_list(const attributes *all, const char *name, attribute_type type, int64_t count);

bool has_attribute(const attributes *all, const char *name);
void rename_attribute(attributes *all, const char *name, const char *new_name);
void remove_attribute(attributes *all, const char *name);
void copy_attributes(attributes *to, const attributes *from);

/* Appends bytes that are equal only for equal contents. It may be NULL. */
void describe_attribute(const attribute *one, list *bytes);

/* A bound on what they take in a file. */
int64_t attribute_bytes(const attributes *all);

void attributes_free(attributes *all);
