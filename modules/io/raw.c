/* Raw binary: little-endian elements in C order, and nothing else. */
#include "io/raw.h"

#include "io/h5.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *const raw_type_names[] = {"float32", "float64", "int8",   "int16",  "int32",
                                      "int64",   "uint8",   "uint16", "uint32", NULL};

static hid_t stored_type(int index)
{
    return (hid_t[]){H5T_IEEE_F32LE, H5T_IEEE_F64LE, H5T_STD_I8LE,  H5T_STD_I16LE, H5T_STD_I32LE,
                     H5T_STD_I64LE,  H5T_STD_U8LE,   H5T_STD_U16LE, H5T_STD_U32LE}[index];
}

bool is_raw(const input_file *file) { return file->raw_shape.axes > 0; }

void describe_raw(const input_file *file, value *result)
{
    const char *path = file->path;
    const shape sizes = file->raw_shape;
    const int type = file->raw_type;
    *result = (value){DENSE, .dense = {h5_element_type(stored_type(type)), sizes}};
    const int64_t needed = shape_count(sizes) * (int64_t)H5Tget_size(stored_type(type));
    struct stat facts = {0};
    if (stat(path, &facts) != 0 || facts.st_size != needed)
        fail(BAD_INPUT, "%s: has %ld bytes, but the shape %s of %s needs %ld", path,
             (int64_t)facts.st_size, shape_text(sizes).text, raw_type_names[type], needed);
}

void load_raw(const input_file *file, value *result)
{
    const char *path = file->path;
    const int type = file->raw_type;
    dense *array = &result->dense;
    dense_lay_flat(array);
    char *elements = on_host(&array->data, WRITE);
    const range own = own_share(shape_count(array->shape));
    const int64_t size = (int64_t)H5Tget_size(stored_type(type));
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    for (int64_t done = 0, got = 0; done < own.count * size && !failed(); done += got) {
        got = pread(descriptor, elements + done, least(own.count * size - done, LARGEST_MESSAGE),
                    own.first * size + done);
        if (got <= 0)
            fail(BAD_INPUT, "%s: cannot be read: %s", path,
                 got ? strerror(errno) : "it ends too soon");
    }
    if (descriptor >= 0) close(descriptor);
    if (!failed())
        H5Tconvert(stored_type(type), h5_memory_type(array->type), own.count, elements, NULL,
                   H5P_DEFAULT);
}
