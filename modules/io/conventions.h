/* netCDF's attribute conventions, as the netCDF4 Python package applies them: which stored numbers
 * are missing, and what the others stand for. */
#pragma once

#include "data/dense.h"
#include "io/input_file.h"

enum { MOST_MARKS = 18 };

/* All in stored units. Zeroed, it changes nothing. */
typedef struct {
    bool is_packed, is_unsigned;
    double scale, offset;
    int mark_count;
    double marks[MOST_MARKS]; /* _FillValue, then each missing_value */
    bool has_range;
    double least, greatest;
} conventions;

/* The attributes that conventions_of() looks at; ends with NULL. */
extern const char *const convention_names[];

/* `_Unsigned` changes the format. */
conventions conventions_of(const input_file *file, const attributes *all, number_format *stored,
                           bool has_default_fill);

/* Gives an array the type and the fill value that the stored numbers then have. */
void describe_by_conventions(const conventions *meaning, number_format stored, dense *array);

/* A number of the deck's that marks missing elements too. */
void add_mark(conventions *meaning, number_format stored, double mark);

/* Removes what only says how the numbers were stored, and the names of other variables. */
void drop_storage_attributes(const conventions *meaning, attributes *all);

/* Turns stored numbers, in this machine's order, into elements of an array's type and fill value.
 * Those may take the place of the numbers if they are as large. Returns how many were outside the
 * valid range. */
int64_t decode_numbers(const conventions *meaning, number_format stored, const void *numbers,
                       int64_t count, const dense *array, void *elements);
