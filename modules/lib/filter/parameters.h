/* The filter's `cd_values`. A user gives the first three words, and the filter adds the rest. */
#pragma once

#include "codec/chunk_rule.h"

/* From the range for private use. */
enum { FILTER_ID = 54093 };

/* h5py reads no more than 16. */
enum { USER_WORDS = 3, FILTER_WORDS = 16 };

typedef struct {
    chunk_rule rule; /* its first mark is the dataset's fill */
    chunk_form form; /* of 0 bytes until the filter has seen the dataset */
} filter_parameters;

/* Fails on a wrong mode or bound. */
filter_parameters parameters_of_words(size_t count, const unsigned *words);
void words_of_parameters(const filter_parameters *of, unsigned words[FILTER_WORDS]);
