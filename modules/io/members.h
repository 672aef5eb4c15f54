/* Finds the member of an archive that a deck means. */
#pragma once

#include "io/input_file.h"

bool is_archive(const input_file *file);

/* Makes the file stand for that member. Returns false, and does not fail, if the archive as a whole
 * is a sparse matrix of SciPy's. */
bool choose_member(input_file *file);
