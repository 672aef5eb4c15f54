/* A sparse matrix that a file holds as three arrays. */
#pragma once

#include "io/file_array.h"

typedef enum {
    NO_MATRIX,
    BY_ROWS,
    BY_COLUMNS,
    BY_ROW_LENGTHS, /* in place of the starts */
    BY_BLOCK_ROWS,  /* the values are blocks x height x width */
    BY_TRIPLETS,    /* the starts are each entry's row */
    BY_DIAGONALS,   /* the indices are offsets, and the values diagonals x columns */
} matrix_form;

typedef struct {
    matrix_form form;
    const char *starts_name, *indices_name;
    bool has_spare_room; /* after the last entry, as MATLAB leaves it */
    file_array starts, indices, values;
} file_matrix;

/* Checks that the arrays suit the sizes, and describes the matrix. */
void describe_file_matrix(const file_matrix *stored, int64_t rows, int64_t columns, value *result);

/* Collective. Each rank reads an even share, and checks every index before it is used. */
void load_file_matrix(file_matrix *stored, sparse *matrix);

void file_matrix_free(file_matrix *of);
