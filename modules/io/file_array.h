/* A dense array in a file, of which any box can be read. Nothing here is collective. */
#pragma once

#include "io/conventions.h"

enum { MOST_STORED_AXES = 32 };

typedef struct file_array {
    dense described;                         /* with labels, if it was opened to be loaded */
    int stored_axes, stored_axis[MOST_AXES]; /* of each axis that is left */
    bool is_column_major;
    number_format format;
    conventions meaning;
    int64_t outside_range; /* elements, so far */

    /* Gives a box's numbers as they are stored. The axes are in the file's order. */
    void (*read)(struct file_array *self, box part, void *numbers);
    void (*close)(struct file_array *self);
    int64_t piece_bytes; /* what is best read at once */

    /* Either numbers that lie end to end, but for any gaps between records; */
    stream bytes;
    int64_t offset, record_bytes;

    /* or an HDF5 dataset. */
    int64_t dataset, memory_type;
    bool has_holes;
    double hole; /* what was never written reads as this */
} file_array;

/* Takes the sizes as the user sees them. Axes of size 1 are dropped, from the first on, until few
 * enough are left. */
bool set_file_shape(file_array *array, const input_file *file, int64_t axes, const int64_t *sizes);

/* For an array with its shape and format, and maybe its conventions, whose numbers start at an
 * offset. With `record_bytes`, its first axis has that stride. */
bool open_plain_array(file_array *array, const stream_place *place, int64_t offset,
                      int64_t record_bytes);

/* The same for a vector, which may be empty. */
bool open_plain_vector(file_array *array, const stream_place *place, number_format format,
                       range numbers);

/* Gives a range of a box's elements in C order, in the type and with the fill value of `as`. */
void read_part(file_array *array, box within, range part, const dense *as, void *elements);

/* The same for a range of all, with no fill value. */
void read_elements(file_array *array, range part, element_type type, void *elements);

/* The first so many of a vector, unpacked, as an axis's coordinates with its attributes. */
void take_coordinates(file_array *vector, int64_t count, axis_label *label);

/* For a plan: what reading so many elements in a type needs beside them. */
double file_array_workspace(const file_array *array, int64_t count, element_type type);

void file_array_free(file_array *of);
