/* Passes over all tokens. A sweep is synchronous: every token is drawn from the last sweep's
 * counts, and then those are rebuilt. A draw is keyed on its stream and on the token's number in
 * the corpus. */
#pragma once

#include "models/topic_counts.h"

/* All are collective. The first gives topics at random, and the second keeps those that are there.
 */
void start_topics(topic_counts *of, uint64_t stream);
void recount_topics(topic_counts *of);

/* Returns the tokens that were skipped. */
int64_t sweep_topics(topic_counts *of, uint64_t stream);

/* The mean over the tokens of ln sum_k phi[v, k] theta[d, k]. */
double topic_likelihood(topic_counts *of);
