#include "io/raw.h"

#include <sys/stat.h>

const char *const raw_type_names[] = {"float32", "float64", "int8",   "int16",  "int32",
                                      "int64",   "uint8",   "uint16", "uint32", NULL};

number_format raw_format_of(int64_t type, bool is_big_endian)
{
    static const int bytes[] = {4, 8, 1, 2, 4, 8, 1, 2, 4};
    const char letter = *raw_type_names[type];
    return (number_format){letter == 'f'   ? REAL_NUMBER
                           : letter == 'u' ? UNSIGNED_NUMBER
                                           : SIGNED_NUMBER,
                           bytes[type], is_big_endian};
}

bool is_raw(const input_file *file) { return file->raw_shape.axes > 0; }

void open_raw(const input_file *file, file_contents *found)
{
    static const char *const kinds[] = {"int", "uint", "float"};
    const number_format format = file->raw_format;
    const int64_t needed = shape_count(file->raw_shape) * format.bytes;
    struct stat facts = {0};
    if (stat(file->place.file.path, &facts) != 0 || facts.st_size != needed)
        fail(BAD_INPUT, "has %ld bytes, but the shape %s of %s%d needs %ld", (int64_t)facts.st_size,
             shape_text(file->raw_shape).text, kinds[format.kind], 8 * format.bytes, needed);
    found->array = (file_array){{.shape = file->raw_shape}, .format = format};
    if (open_plain_array(&found->array, &file->place, 0, 0)) describe_by_array(found);
}
