#include "io/h5_listing.h"

#include <search.h>
#include <stdio.h>
#include <string.h>

enum { DEEPEST_GROUP = 100 };

static int compare_addresses(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(hobj_ref_t));
}

const h5_entry *entry_at_address(const h5_listing *in, hobj_ref_t address)
{
    const h5_entry *const *found =
        (const h5_entry *const *)tfind(&address, &in->by_address, compare_addresses);
    return found ? *found : NULL;
}

const h5_entry *entry_of_object(const h5_listing *in, hid_t object)
{
    hobj_ref_t address = 0;
    return H5Rcreate(&address, object, ".", H5R_OBJECT, -1) < 0 ? NULL
                                                                : entry_at_address(in, address);
}

typedef struct {
    h5_listing *listing;
    const char *path; /* with no slash at its end */
    int depth;
} open_group;

static herr_t add_link(hid_t group, const char *name, const H5L_info_t *link, void *parent);

static void add_members(hid_t group, open_group place)
{
    SCOPED(h5_id) creation = H5Gget_create_plist(group);
    unsigned order = 0;
    H5Pget_link_creation_order(creation, &order);
    if (place.depth > DEEPEST_GROUP)
        fail(BAD_INPUT, "its groups nest deeper than the limit of %d", DEEPEST_GROUP);
    else
        h5_checked(H5Literate(group, order ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, NULL,
                              add_link, &place),
                   BAD_INPUT, "list its contents, which may be damaged");
}

static void add_entry(open_group parent, hid_t group, const char *name, H5L_type_t link)
{
    h5_listing *to = parent.listing;
    const bool is_root = !to->entries.count;
    const size_t length = strlen(parent.path) + strlen(name) + 2;
    h5_entry *made = pool_allocate(&to->memory, 1, sizeof *made);
    char *path = pool_allocate(&to->memory, (int64_t)length, 1);
    if (failed()) return;
    snprintf(path, length, "%s/%s", parent.path, is_root ? "" : name);
    *made = (h5_entry){0, path, to->entries.count, link, H5I_BADID};
    LIST_APPEND(&to->entries, h5_entry *, made);
    if (link != H5L_TYPE_HARD) return;
    const phrase doing = phrase_of("open '%s', which may be damaged", path);
    SCOPED(h5_id) object = h5_checked(H5Oopen(group, name, H5P_DEFAULT), BAD_INPUT, doing.text);
    if (failed()) return;
    h5_checked(H5Rcreate(&made->address, group, name, H5R_OBJECT, -1), BAD_INPUT, doing.text);
    made->first = entry_at_address(to, made->address);
    if (failed() || made->first) return;
    made->kind = H5Iget_type(object);
    if (!tsearch(made, &to->by_address, compare_addresses))
        fail(STEP_FAILED, "out of memory for its list of objects");
    else if (made->kind == H5I_GROUP)
        add_members(object, (open_group){to, is_root ? "" : path, parent.depth + 1});
}

static herr_t add_link(hid_t group, const char *name, const H5L_info_t *link, void *parent)
{
    add_entry(*(open_group *)parent, group, name, link->type);
    return failed();
}

h5_listing list_h5_file(hid_t file)
{
    h5_listing made = {0};
    if (!failed()) add_entry((open_group){&made, ""}, file, "/", H5L_TYPE_HARD);
    return made;
}

static void leave_entry(void *entry) { (void)entry; }

void h5_listing_free(h5_listing *of)
{
    tdestroy(of->by_address, leave_entry);
    list_free(&of->entries);
    pool_free(&of->memory);
    *of = (h5_listing){0};
}
