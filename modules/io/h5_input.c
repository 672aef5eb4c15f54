#include "io/h5_input.h"

#include "io/h5_dense.h"
#include "io/h5_labels.h"
#include "io/h5_record.h"
#include "io/h5_sparse.h"

#include <string.h>

bool is_hdf5(const input_file *file)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return H5Fis_hdf5(file->path) > 0;
}

static bool is_value(hid_t object)
{
    if (strstr(h5_text(object, "NAME").text, NETCDF_BARE_DIMENSION)) return false;
    return H5Iget_type(object) == H5I_DATASET || is_h5_sparse(object) || is_h5_record(object);
}

bool stored_is_value(int64_t file, const char *path)
{
    SCOPED(h5_id) object = H5Oopen(file, path, H5P_DEFAULT);
    return object >= 0 && is_value(object) && !is_h5_scale(object);
}

typedef struct {
    phrase names, last, variable; /* `last` ends with a slash */
    int64_t count, variables;     /* a variable is a value other than a dimension scale */
} contents;

static herr_t list_value(hid_t file, const char *name, const H5L_info_t *link, void *data)
{
    contents *found = data;
    if (link->type != H5L_TYPE_HARD) return 0;
    if (found->count && strncmp(name, found->last.text, strlen(found->last.text)) == 0) return 0;
    SCOPED(h5_id) object = h5_checked(H5Oopen(file, name, H5P_DEFAULT), BAD_INPUT,
                                      phrase_of("open '/%s', which may be damaged", name).text);
    if (failed() || !is_value(object)) return failed();
    phrase_list(&found->names, phrase_of("/%s", name).text);
    found->last = phrase_of("%s/", name);
    found->count++;
    if (!is_h5_scale(object) && !found->variables++) found->variable = found->last;
    return 0;
}

/* netCDF-4 renames a variable that shares its name with a dimension. */
static h5_id open_named(hid_t file, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const hid_t renamed = H5Oopen(
        file, phrase_of("%.*s_nc4_non_coord_%s", (int)(name - path), path, name).text, H5P_DEFAULT);
    return renamed >= 0 ? renamed : H5Oopen(file, path, H5P_DEFAULT);
}

static bool is_hard_link(hid_t file, const char *path)
{
    H5L_info_t link;
    return H5Lget_info(file, path, &link, H5P_DEFAULT) >= 0 && link.type == H5L_TYPE_HARD;
}

/* HDF5's sieve turns each small read into one of 64 KiB. That gathers the scattered pieces of an
 * array, but would read most of a hierarchy for its few bytes. */
static h5_id open_value(const char *path, const char *dataset, bool has_sieve)
{
    SCOPED(h5_id) access = h5_access();
    if (!has_sieve) H5Pset_sieve_buf_size(access, 0);
    SCOPED(h5_id) file = h5_checked(H5Fopen(path, H5F_ACC_RDONLY, access), BAD_INPUT, "open it");
    if (file < 0) return file;
    h5_id object = dataset ? open_named(file, dataset) : H5I_INVALID_HID;
    if (object >= 0 && is_value(object)) return object;
    h5_id_free(&object);
    if (dataset && object < 0 && is_hard_link(file, dataset)) {
        fail(BAD_INPUT, "cannot open '%s': the file is damaged", dataset);
        return object;
    }

    contents found = {0};
    h5_checked(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, list_value, &found), BAD_INPUT,
               "list its contents, which may be damaged");
    if (failed()) return H5I_INVALID_HID;
    if (!dataset && (found.count == 1 || found.variables == 1))
        return h5_checked(
            H5Oopen(file, found.variables ? found.variable.text : found.last.text, H5P_DEFAULT),
            BAD_INPUT, "open its data");
    if (!found.count)
        fail(BAD_INPUT, "the file is empty of datasets");
    else if (dataset)
        fail(BAD_INPUT, "there is no dataset '%s'; the file holds %s", dataset, found.names.text);
    else
        fail(BAD_INPUT, "set 'dataset' to one of %s", found.names.text);
    return H5I_INVALID_HID;
}

static bool is_template(hid_t dataset)
{
    phrase path = {0};
    const int64_t group =
        H5Iget_name(dataset, path.text, sizeof path.text) - (int64_t)strlen(RECORD_TEMPLATE);
    if (group < 1 || group >= (int64_t)strlen(path.text) ||
        strcmp(path.text + group, RECORD_TEMPLATE) != 0)
        return false;
    path.text[group] = '\0';
    SCOPED(h5_id) holder = H5Oopen(dataset, path.text, H5P_DEFAULT);
    return is_h5_record(holder);
}

static void describe(hid_t object, value *result)
{
    if (object < 0) return;
    result->kind = H5Iget_type(object) == H5I_DATASET ? DENSE
                   : is_h5_record(object)             ? RECORD
                                                      : SPARSE;
    if (result->kind == DENSE && is_template(object))
        fail(BAD_INPUT, "it only describes a hierarchy's field; read the group two levels up, and "
                        "retrieve from that");
    else if (result->kind == DENSE)
        describe_h5_dense(object, &result->dense);
    else if (result->kind == RECORD)
        describe_h5_record(object, result);
    else
        describe_h5_sparse(object, &result->sparse);
}

static void locate(const char *path, hid_t object)
{
    phrase name = {0};
    if (object >= 0 && H5Iget_name(object, name.text, sizeof name.text) > 0)
        locate_failure("dataset '%s'", name.text);
    locate_failure("%s", path);
}

void describe_hdf5(const input_file *file, value *result)
{
    SCOPED(h5_id) object = open_value(file->path, file->dataset, false);
    describe(object, result);
    locate(file->path, object);
}

void load_hdf5(const input_file *file, value *result)
{
    SCOPED(h5_id) object = open_value(file->path, file->dataset, result->kind != RECORD);
    SCOPED(value) now = {0};
    describe(object, &now);
    if (strcmp(value_text(&now).text, value_text(result).text) != 0)
        fail(BAD_INPUT, FILE_HAS_CHANGED);
    if (all_ok()) {
        if (result->kind == DENSE)
            load_h5_dense(object, &result->dense);
        else if (result->kind == RECORD)
            load_h5_record(object, result);
        else
            load_h5_sparse(object, &result->sparse);
    }
    locate(file->path, object);
}

void restore_value(const input_file *file, value *result)
{
    value_free(result);
    *result = (value){0};
    describe_hdf5(file, result);
    if (all_ok()) load_hdf5(file, result);
    result->is_complete = all_ok();
    value_revise(result);
}
