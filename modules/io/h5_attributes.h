/* HDF5 attributes, to and from their form in memory. One that is there but cannot be read is
 * damage, and fails with exit code 2. */
#pragma once

#include "io/h5.h"

bool h5_has(hid_t object, const char *name);

/* Reads a numeric attribute of exactly `count` elements. False if there is none like that. */
bool h5_numbers(hid_t object, const char *name, int count, hid_t memory_type, void *numbers);

/* A string attribute, of fixed or variable length; empty if there is none. The second picks from an
 * array of strings. */
phrase h5_text(hid_t object, const char *name);
phrase h5_text_among(hid_t object, const char *name, int64_t index);

/* All the texts of one, however long, with a space after each. */
list h5_words(hid_t object, const char *name);

/* Whether it holds references, or anything of variable length. */
bool h5_holds_addresses(hid_t type);

/* Of kerndeck's own objects: all that are numbers, a boolean or one text. */
void h5_attributes(hid_t object, attributes *to);

/* Of a user's dataset: all but those named, each with its exact type and shape. The list ends with
 * NULL. Those that point into their file are left behind, with a warning. */
void h5_exact_attributes(hid_t object, const char *const *left_out, attributes *to);

/* Sets a list of numbers, in this machine's order, that will be written in their own format. */
void set_exact_numbers(attributes *to, const char *name, number_format format, int64_t count,
                       const void *numbers);

/* Parallel HDF5 can write all but exact attributes and lists of texts. A failure is one of the
 * step. */
void h5_write_attribute(hid_t object, attribute one);
void h5_write_attributes(hid_t object, const attributes *all);
void h5_write_typed(hid_t object, const char *name, hid_t type, int64_t length, const void *data);
