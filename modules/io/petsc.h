/* PETSc's binary files of matrices, vectors and index sets. */
#pragma once

#include "io/file_contents.h"

bool is_petsc(const input_file *file);
void open_petsc(const input_file *file, file_contents *found);
