/* One rank's documents, as tokens in the order of their words. A token's place is its number in the
 * order of the documents, which is the index back to them. */
#pragma once

#include "data/value.h"

typedef struct {
    int32_t document, place;
} corpus_token;

/* Some tokens of one word: a team's work. */
typedef struct {
    int32_t word, first, count;
    int32_t earlier; /* the word's tokens before these, on all ranks */
} word_piece;

typedef struct {
    int64_t words;
    partition documents, tokens; /* the ranks have about equally many tokens */
    buffer document_starts;      /* int64_t [own documents + 1]: of the places */
    buffer by_word;              /* corpus_token */
    buffer pieces;               /* word_piece, the longest first */
    buffer frequencies;          /* int64_t [words], over all ranks */
} corpus;

/* Collective, and on the host. It refuses the key unless that holds whole counts. */
corpus corpus_of(step *self, int key);
void corpus_free(corpus *of);
