/* Parses the rows of a table. */
#pragma once

#include "io/table_columns.h"

/* Lines that may not be meant as they are taken. */
typedef enum { TOTAL_ROW, COMMENTED_ROW, EMPTY_LINE, DOUBTS } line_doubt;

typedef struct {
    text_file text;
    table_layout layout;
    column_choice chosen;

    int64_t rows;
    list cells;    /* of cell_number, rows x chosen; for a text column, an offset in `texts` */
    list texts;    /* each with its zero */
    bool *is_real; /* [chosen]; until a cell is not whole, a column's are integers */
    int64_t first_point, first_comma; /* lines with that decimal mark: 1 + their offset, or 0 */
    int64_t doubts[DOUBTS];           /* likewise */
    bool is_shared, spans_lines;
} table_rows;

/* Not collective. Finds the layout and the columns. */
bool open_table_rows(const input_file *file, table_rows *made);

/* Not collective. Parses all rows, unless they take more than a plan should read. */
bool parse_short_table(table_rows *of);

/* Collective. Each rank parses its own stretch, and then all have the same `is_real`. */
bool parse_shared_table(const input_file *file, table_rows *of);

void make_column_real(table_rows *of, int64_t place);

void table_rows_free(table_rows *of);
