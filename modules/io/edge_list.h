/* A graph as a table of `from to [weight]`. It gives a matrix, and the vertices' ids. */
#pragma once

#include "io/file_contents.h"

bool is_edge_list(const input_file *file);
void open_edge_list(const input_file *file, file_contents *found);
void load_edge_list(const input_file *file, value *const *results);
