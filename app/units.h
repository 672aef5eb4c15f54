/* Amounts with units, as decks spell them. Each returns whether the whole word is one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline const char *skip_spaces(const char *text) { return text + strspn(text, " \t"); }

bool read_bytes(const char *word, int64_t *bytes);
bool read_duration(const char *word, double *seconds);
