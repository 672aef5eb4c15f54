/* Named columns of numbers or texts, filled a row at a time. Every rank holds it whole. */
#pragma once

#include "data/attributes.h"

typedef union {
    int64_t integer; /* also a text's offset */
    double real;
} table_cell;

/* Its type widens as its cells ask: from integers to reals to texts. A cell that its row left out
 * is NaN, or an empty text. */
typedef struct {
    char *name;
    attribute_type type;
    list cells;
} table_column;

typedef struct {
    list columns, texts;
    int64_t rows;
} table;

/* Adds a cell to the open row, in the column PREFIX.NAME, or NAME if the prefix is NULL. Lists are
 * passed over. */
void table_put(table *to, const char *prefix, const attribute *one);
void table_end_row(table *to);

static inline const char *table_text(const table *of, table_cell cell)
{
    return (const char *)of->texts.items + cell.integer;
}

void table_free(table *of);
