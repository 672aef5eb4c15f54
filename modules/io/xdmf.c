#include "io/xdmf.h"

#include "core/log.h"
#include "io/h5_input.h"
#include "io/stored.h"

#include <errno.h>
#include <hdf5_hl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char HEAD[] =
    "<?xml version=\"1.0\"?>\n<!-- Written by kerndeck, for the output beside it. -->\n"
    "<Xdmf Version=\"2.0\">\n<Domain>\n";

typedef struct {
    const char *path, *output_name;
    FILE *file;
} description;

static void put_escaped(FILE *file, const char *text)
{
    for (; *text; text++) fprintf(file, strchr("<>&\"'", *text) ? "&#%d;" : "%c", *text);
}

static void put_dataset(const description *to, hid_t dataset, const char *sizes)
{
    SCOPED(h5_id) stored = H5Dget_type(dataset);
    const element_type type = h5_element_type(stored);
    phrase name = {0};
    H5Iget_name(dataset, name.text, sizeof name.text);
    fprintf(to->file,
            "    <DataItem Format=\"HDF\" NumberType=\"%s\" Precision=\"%zu\" Dimensions=\"%s\">",
            type == INT64 ? "Int" : "Float", element_size(type), sizes);
    put_escaped(to->file, to->output_name);
    fputc(':', to->file);
    put_escaped(to->file, name.text);
    fputs("</DataItem>\n", to->file);
}

static herr_t put_scale(hid_t dataset, unsigned axis, hid_t scale, void *to)
{
    (void)dataset, (void)axis;
    SCOPED(h5_id) space = H5Dget_space(scale);
    if (!H5Dget_storage_size(scale)) return 0;
    put_dataset(to, scale, phrase_of("%lld", H5Sget_simple_extent_npoints(space)).text);
    return 1;
}

/* x is the last axis. One without coordinates counts its nodes, and a missing one has a single
 * node. */
static void put_grid(description *to, hid_t dataset, const char *name, int axes,
                     const hsize_t sizes[3])
{
    const phrase all_sizes = phrase_of("%llu %llu %llu", sizes[0], sizes[1], sizes[2]);
    fprintf(to->file,
            "<Grid Name=\"%s\" GridType=\"Uniform\">\n  <Topology TopologyType=\"3DRectMesh\" "
            "Dimensions=\"%s\"/>\n  <Geometry GeometryType=\"VXVYVZ\">\n",
            name, all_sizes.text);
    for (int k = 2; k >= 0; k--) {
        const int axis = k - (3 - axes);
        if (axis >= 0 && H5DSget_num_scales(dataset, axis) > 0 &&
            H5DSiterate_scales(dataset, axis, NULL, put_scale, to) > 0)
            continue;
        fprintf(to->file,
                "    <DataItem Format=\"XML\" NumberType=\"Float\" Precision=\"8\" "
                "Dimensions=\"%llu\">",
                sizes[k]);
        for (hsize_t i = 0; i < sizes[k]; i++) fprintf(to->file, " %llu", i);
        fputs("</DataItem>\n", to->file);
    }
    fprintf(to->file, "  </Geometry>\n  <Attribute Name=\"%s\" Center=\"Node\">\n", name);
    put_dataset(to, dataset, all_sizes.text);
    fputs("  </Attribute>\n</Grid>\n", to->file);
}

/* A step's name needs no escaping. An axis of millions of nodes is a list, not a field. */
static void describe_step(description *to, stored_file output, const char *name)
{
    enum { LONGEST_AXIS = 1 << 20 };
    SCOPED(h5_id) result = H5Oopen(output, phrase_of("%s/result", name).text, H5P_DEFAULT);
    if (H5Iget_type(result) != H5I_DATASET) return;
    SCOPED(h5_id) space = H5Dget_space(result);
    const int axes = H5Sget_simple_extent_ndims(space);
    hsize_t sizes[3] = {1};
    if (axes != 2 && axes != 3) return;
    H5Sget_simple_extent_dims(space, sizes + 3 - axes, NULL);
    if (sizes[0] > LONGEST_AXIS || sizes[1] > LONGEST_AXIS || sizes[2] > LONGEST_AXIS) return;
    if (!to->file) to->file = fopen(to->path, "w");
    if (to->file && ftell(to->file) == 0) fputs(HEAD, to->file);
    if (to->file)
        put_grid(to, result, name, axes, sizes);
    else
        fail(STEP_FAILED, "%s", strerror(errno));
}

static void remove_if_ours(const char *path)
{
    char start[sizeof HEAD] = "";
    FILE *file = fopen(path, "r");
    if (file && fread(start, 1, sizeof HEAD - 1, file) && strcmp(start, HEAD) == 0) unlink(path);
    if (file) fclose(file);
}

void write_xdmf(const char *output, const char *path)
{
    const char *slash = strrchr(output, '/');
    description to = {path, slash ? slash + 1 : output};
    remove_if_ours(path);
    SCOPED(stored_file) file = stored_open(output);
    SCOPED(list) steps = stored_members(file, "/");
    for (int64_t i = 0; i < steps.count && !failed(); i++)
        describe_step(&to, file, ((phrase *)steps.items)[i].text);
    if (to.file) fputs("</Domain>\n</Xdmf>\n", to.file);
    if (to.file && fclose(to.file) != 0) fail(STEP_FAILED, "%s", strerror(errno));
    /* The results themselves are safe. */
    if (failed()) warn("%s cannot be written: %s", path, take_failure().message);
}
