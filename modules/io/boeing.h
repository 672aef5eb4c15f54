/* Harwell-Boeing and Rutherford-Boeing files. */
#pragma once

#include "io/file_contents.h"

bool is_boeing(const input_file *file);
void open_boeing(const input_file *file, file_contents *found);
void load_boeing(const input_file *file, value *const *results);
