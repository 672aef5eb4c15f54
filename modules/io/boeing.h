/* Harwell-Boeing and Rutherford-Boeing. */
#pragma once

#include "io/input_file.h"

bool is_boeing(const input_file *file);
void describe_boeing(const input_file *file, value *result);
void load_boeing(const input_file *file, value *result);
