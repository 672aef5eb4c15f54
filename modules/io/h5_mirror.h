/* Copies the structure of one HDF5 file into another, on one rank: its groups, links, named types
 * and attributes. References, such as those of dimension scales, then point into the copy. */
#pragma once

#include "io/h5_listing.h"

typedef struct {
    hid_t from, to;
    const h5_listing *listing;
} h5_mirror;

/* A new list for an object of the copy, which tracks the orders that the original's list does. */
h5_id mirrored_creation_list(hid_t class, hid_t original);

/* For any entry but the root and a dataset, in the listing's order. */
void mirror_entry(const h5_mirror *files, const h5_entry *entry);

/* The type that a dataset or an attribute of the copy gets. */
h5_id mirrored_type(const h5_mirror *files, hid_t type, const h5_entry *user);

/* These two need all objects to be there. The list of names ends with NULL. */
void mirror_attributes(const h5_mirror *files, const h5_entry *entry, const char *const *left_out);
void mirror_elements(const h5_mirror *files, hid_t from, hid_t to, hid_t selection,
                     hid_t in_memory);
