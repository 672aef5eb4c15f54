/* Numbers as people type them, and short texts for people to read. */
#pragma once

#include "core/error.h"
#include "core/memory.h"

#include <stddef.h>
#include <stdint.h>

/* Returned by value, so that it can be an argument of printf. */
typedef struct {
    char text[512];
} phrase;

phrase phrase_of(const char *format, ...) PRINTF_LIKE(1);

/* Adds to a phrase. What does not fit is replaced by an ellipsis. */
void phrase_add(phrase *to, const char *format, ...) PRINTF_LIKE(2);

/* Adds a word to a comma-separated list. */
void phrase_list(phrase *to, const char *word);

/* Adds bytes to a list of them. */
void append_text(list *text, const char *piece, size_t length);

/* The shortest digits that read back as the same number. */
phrase exact_text(double number);

/* "1.50 GiB" */
phrase bytes_text(double bytes);

/* "1.50 G", for a unit to follow */
phrase metric_text(double amount);

/* "1 rank", "2 ranks" */
phrase counted(int64_t count, const char *noun);

/* Reads a correctly rounded number in C or Fortran spelling (1e-8, +4., .15D+01, 0.1-100, inf,
 * nan). Returns where it ends, or NULL if there is none or it overflows. */
const char *scan_real(const char *from, double *value);

/* The same for a whole number, which may be spelt as a real (1e6, 3.0). */
const char *scan_integer(const char *from, int64_t *value);

/* Tracks the candidate nearest to a misspelt word. */
typedef struct {
    const char *word, *nearest;
    int distance;
    phrase all;
} suggestion;

void suggestion_consider(suggestion *search, const char *candidate);

/* "did you mean 'x'?" if a candidate is close, else a list of them all. */
phrase suggestion_text(const suggestion *search);
