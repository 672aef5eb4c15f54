#pragma once

#include <stdbool.h>

/* Not collective. Prints what an output holds, for people or as JSON. */
void show_output(const char *path, bool as_json);
