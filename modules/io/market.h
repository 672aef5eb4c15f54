/* Matrix Market files. */
#pragma once

#include "io/file_contents.h"

/* It has the banner's first word, or else the name of such a file. */
bool is_market(const input_file *file);
void open_market(const input_file *file, file_contents *found);
void load_market(const input_file *file, value *const *results);
