/* Numbers as people type them. */
#pragma once

#include "core/arithmetic.h"

/* Reads a correctly rounded number in C or Fortran spelling (1e-8, +4., .15D+01, 0.1-100, inf,
 * nan). Returns where it ends, or NULL if there is none or it overflows. */
const char *scan_real(const char *from, double *value);

/* The same for a whole number, which may be spelt as a real (1e6, 3.0). */
const char *scan_integer(const char *from, int64_t *value);
