/* Raw binary: little-endian elements in C order, and nothing else. */
#include "io/formats.h"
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

void describe_raw(const char *path, shape sizes, int type, value *result)
{
    *result = (value){DENSE, .dense = {h5_element_type(stored_type(type)), sizes}};
    const int64_t needed = shape_count(sizes) * (int64_t)H5Tget_size(stored_type(type));
    struct stat file = {0};
    if (stat(path, &file) != 0 || file.st_size != needed)
        fail(BAD_INPUT, "%s: has %ld bytes, but the shape %s of %s needs %ld", path,
             (int64_t)file.st_size, shape_text(sizes).text, raw_type_names[type], needed);
}

void load_raw(const char *path, int type, value *result)
{
    dense *array = &result->dense;
    dense_lay_flat(array);
    char *elements = on_host(&array->data, WRITE);
    const range own = own_share(shape_count(array->shape));
    const int64_t size = (int64_t)H5Tget_size(stored_type(type));
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    for (int64_t done = 0, got = 0; done < own.count * size && !failed(); done += got) {
        got = pread(file, elements + done, least(own.count * size - done, LARGEST_MESSAGE),
                    own.first * size + done);
        if (got <= 0)
            fail(BAD_INPUT, "%s: cannot be read: %s", path,
                 got ? strerror(errno) : "it ends too soon");
    }
    if (file >= 0) close(file);
    if (!failed())
        H5Tconvert(stored_type(type), h5_memory_type(array->type), own.count, elements, NULL,
                   H5P_DEFAULT);
}
