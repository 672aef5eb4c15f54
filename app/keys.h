/* What each type of key means: how it is read from a deck, described, and stored. */
#pragma once

#include "data/operation.h"
#include "setting.h"

/* Reads a setting, or the key's fallback if there is none. Names of values and formulas are left
 * as text. Only those, and keys of names, need `memory`. */
bool read_argument(const key *spec, const setting *given, argument *result, pool *memory);

typedef struct {
    const key *keys;
    int count;
} key_table;

/* Fails on the first key of a mapping that is in neither table, and returns it. The keys of
 * `other_words`, which may be NULL, are suggested too. */
const char *unknown_key(const setting *within, key_table table, key_table other_table,
                        const setting *other_words);

/* What the key takes: "a number above 0", "one of star, box". */
phrase key_expectation(const key *spec);

/* An argument as a deck would spell it. */
phrase argument_text(const key *spec, const argument *given);

/* Adds an argument to attributes, in its own type. */
void store_argument(const key *spec, const argument *given, attributes *to);
