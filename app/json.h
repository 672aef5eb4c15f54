/* Pieces of JSON, on standard output. NaN and the infinities are null. */
#pragma once

#include "data/table.h"

void print_json_text(const char *text);
void print_json_attributes(const attributes *all);
void print_json_table(const table *of);
