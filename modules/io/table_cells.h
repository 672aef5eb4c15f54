/* The cells of a table's line, as spreadsheets and scripts write them. */
#pragma once

#include "io/text_file.h"

/* As a separator, it stands for any run of spaces and tabs. */
enum { BLANKS = ' ' };

typedef struct {
    const char *start, *end; /* without its quotes and the blanks around it */
    bool is_quoted;
    bool is_open; /* its quote goes on in the next line */
} cell;

/* Returns where the next starts, or NULL if this is the line's last. */
const char *next_cell(const char *at, char separator, cell *found);

typedef enum { EMPTY_CELL, MISSING_CELL, WHOLE_CELL, REAL_CELL, COMMA_CELL, TEXT_CELL } cell_kind;

typedef union {
    int64_t whole;
    double real;
} cell_number;

/* A COMMA_CELL is a real with a decimal comma. The first two give NaN. */
cell_kind read_cell(cell one, cell_number *number);

/* Digits in groups, such as 1.234,5: meant as a number, but none that can be read. */
bool looks_like_number(cell one);

/* Appends its text, with doubled quotes as one, and a zero. */
void append_cell(list *text, cell one);

/* For a message. */
phrase cell_text(cell one);

bool is_comment(const char *first_word);

/* The current line, with those that follow while a quote is open; NULL after a failure. */
const char *joined_lines(text_file *text, char separator, list *room);
