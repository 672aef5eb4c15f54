/* What each type of key means: how it is read from a deck, described, and stored. */
#pragma once

#include "data/operation.h"
#include "deck.h"

/* Reads a setting, or the key's fallback if there is none. The name of a value is left as text. */
bool read_argument(const key *spec, const setting *given, argument *result);

/* What the key takes: "a number above 0", "one of star, box". */
phrase key_expectation(const key *spec);

/* An argument as a deck would spell it. */
phrase argument_text(const key *spec, const argument *given);

/* Adds an argument to attributes, in its own type. */
void store_argument(const key *spec, const argument *given, attributes *to);
