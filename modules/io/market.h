/* Matrix Market. */
#pragma once

#include "io/input_file.h"

void describe_market(const input_file *file, value *result);
void load_market(const input_file *file, value *result);
