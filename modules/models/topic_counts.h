/* EZLDA's state: each token's topic, and the counts that follow from those.
 *
 * D has a row for each own document. W is whole on every rank: a word with at least as many
 * tokens as there are topics has a dense row of counts, and any other the list of its tokens'
 * topics.
 */
#pragma once

#include "models/corpus.h"
#include "models/document_rows.h"

typedef struct {
    corpus *corpus;
    int64_t topics;
    double alpha, beta;
    buffer topic_of;              /* uint16_t, by place */
    buffer rows, cells;           /* D: document_row; uint32_t */
    buffer word_starts, words[2]; /* W: int64_t [words + 1]; int32_t, this sweep's and the next's */
    buffer totals;                /* int64_t [topics]: n */
    buffer fixed;                 /* float [words][topics]: a model's phi, in place of W and n */
    buffer shared, scratch, slots; /* the sampler's, and the documents' */
} topic_counts;

/* With `is_fixed` it has no W, and the caller supplies phi. */
topic_counts topic_counts_of(corpus *of, int64_t topics, double alpha, double beta, bool is_fixed);
void topic_counts_free(topic_counts *of);

/* From the tokens' topics. */
void count_documents(topic_counts *of);

/* The probabilities of each own document's topics, [documents][topics], on the device. */
void write_documents(topic_counts *of, double *to);

/* Some rows of phi, [topics][words], on the device. */
void write_topics(topic_counts *of, range topics, double *to);
