/* Every link of an HDF5 file, in the order in which a copy would make them. */
#pragma once

#include "core/pool.h"
#include "io/h5.h"

typedef struct h5_entry {
    hobj_ref_t address; /* of a hard link's object */
    const char *path;
    int64_t number;
    H5L_type_t link;
    H5I_type_t kind;              /* H5I_BADID unless the entry is its object's first */
    const struct h5_entry *first; /* for a further hard link */
} h5_entry;

typedef struct {
    list entries; /* of h5_entry *, from the root on */
    void *by_address;
    pool memory;
} h5_listing;

h5_listing list_h5_file(hid_t file);
void h5_listing_free(h5_listing *of);

/* NULL if no link leads there. */
const h5_entry *entry_at_address(const h5_listing *in, hobj_ref_t address);
const h5_entry *entry_of_object(const h5_listing *in, hid_t object);
