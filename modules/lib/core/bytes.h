/* Plain bytes, in memory and in files. */
#pragma once

#include "core/arithmetic.h"

/* Fills so many bytes with copies of the element at their start. */
void repeat_element(char *first, int64_t size, int64_t bytes);

/* These go on after a short transfer. On false, errno says why. */
bool read_fully(int descriptor, int64_t offset, void *to, int64_t bytes);
bool write_fully(int descriptor, int64_t offset, const void *from, int64_t bytes);
