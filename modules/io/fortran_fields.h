/* Numbers in the fixed-width fields of a Fortran format. */
#pragma once

#include "io/text_file.h"

typedef struct {
    int64_t count, width; /* fields a line, and the characters of each */
    int64_t decimals;     /* implied in a field with no point */
    int64_t scale;        /* a field with no exponent is divided by 10 to this power */
} fortran_format;

/* Reads the next format in parentheses at the cursor, such as (16I5) or (1P,4D20.12). */
bool read_fortran_format(text_file *text, const char *what, fortran_format *format);

typedef struct {
    text_file text;
    fortran_format format;
    const char *what;

    /* The current line. */
    const char *next, *end;
    int64_t fields_left;
    bool is_spaced; /* its fields are words, wherever they stand */
} field_reader;

void field_reader_free(field_reader *reader);

/* The fields that follow start on a new line. */
void start_fields(field_reader *reader, fortran_format format, const char *what);

bool next_integer_field(field_reader *reader, int64_t *number);
bool next_real_field(field_reader *reader, double *number);
