/* The banner and the size line of a Matrix Market file. */
#pragma once

#include "io/text_file.h"

typedef enum { GENERAL, SYMMETRIC, SKEW_SYMMETRIC } market_symmetry;

typedef struct {
    bool is_array, is_pattern, lacks_field;
    bool is_vector; /* of one column, which its lines leave out */
    market_symmetry symmetry;
    int64_t rows, columns, entries; /* entries counts those in the file */
    int64_t size_line;              /* its offset */
} market_header;

/* Leaves the cursor on the size line. */
bool read_market_header(text_file *text, market_header *header);

/* Like next_line(), passing over comments. */
static inline bool next_market_line(text_file *text)
{
    while (next_line(text))
        if (*text->cursor != '%') return true;
    return false;
}

/* Refuses anything but a comment after the last word that a line should have. */
bool finish_market_line(text_file *text);
