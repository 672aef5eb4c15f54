/* Merges the ranks' reduction objects. */
#pragma once

#include "patterns/reduction_object.h"

/* Collective. Replaces this rank's entries by the merged ones of a range of keys; the ranges follow
 * the ranks. With groups they are even shares of those, and else about equally full. */
void merge_across_ranks(buffer *entries, fold_kind fold, int64_t groups);
