/* Where a table's rows start, how wide they are, and what its columns are called. */
#pragma once

#include "io/table_sample.h"

typedef struct {
    const char *text;
    int64_t column;
} column_name;

typedef struct {
    char separator;
    bool has_decimal_comma;
    int64_t width, least_width; /* a row may end after the second */
    int64_t body;               /* the offset of its first row */
    list names; /* of column_name: the header's, then those of other lines above the rows */
    bool *holds_numbers, *holds_text; /* [width]; neither, if the first rows leave it empty */
    bool is_evident;                  /* its first lines are mostly rows with numbers */
    pool memory;
} table_layout;

bool find_layout(const input_file *file, text_file *text, table_layout *made);

/* "'depth'", or else "3" */
phrase column_text(const table_layout *of, int64_t column);

void table_layout_free(table_layout *of);
