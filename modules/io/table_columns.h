/* The columns of a table that a deck asks for. */
#pragma once

#include "io/table_layout.h"

enum { NOT_CHOSEN = -1 };

typedef struct {
    int64_t count;
    int64_t *places; /* [the table's width]: each column's among the chosen */
    bool is_text;    /* it is then alone */
} column_choice;

bool choose_columns(const table_request *request, const table_layout *from, column_choice *made);

void column_choice_free(column_choice *of);
