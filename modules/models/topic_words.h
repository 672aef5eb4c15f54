/* Each topic's likeliest words, for people to read. */
#pragma once

#include "data/value.h"

/* Collective. From phi, of which each rank has an even share of the rows, makes a list of texts
 * with one for each topic, and logs those. */
void name_topics(dense *phi, record *vocabulary, record *texts);
