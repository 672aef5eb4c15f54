/* The first lines of a table, cut at the separator that suits them best. */
#pragma once

#include "core/pool.h"
#include "io/table_cells.h"

typedef struct {
    const char *text;
    int64_t offset;
    int64_t cells, filled; /* the second leaves out empty ones at its end */
    int64_t numbers, texts;
} sample_line;

typedef struct {
    char separator;
    list lines;          /* of sample_line; without comments and lines of nothing but separators */
    int64_t usual_cells; /* of the lines that hold most of the numbers */
    list comment;        /* the last before any line that starts with a number */
    pool memory;
} table_sample;

sample_line measured_line(const char *text, char separator);

/* With a separator of 0, it finds one. */
bool take_sample(text_file *text, char separator, table_sample *made);

void table_sample_free(table_sample *of);

/* Whether it is meant as a number, even if it cannot be read as one. */
bool is_numeric(cell one, cell_kind kind);
