/* A table of text: CSV, TSV, or columns parted by spaces. */
#pragma once

#include "io/file_contents.h"

bool is_table(const input_file *file);
void open_table(const input_file *file, file_contents *found);
void load_table(const input_file *file, value *const *results);
