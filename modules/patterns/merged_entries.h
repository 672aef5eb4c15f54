/* Merges the entries of reduction objects, on the host. */
#pragma once

#include "patterns/reduction_object.h"

/* Merges two lists of entries into the first, by rising keys. */
void merge_entries(buffer *into, buffer *more, fold_kind fold);

/* Collective. Replaces this rank's entries by the merged ones of a range of keys; the ranges follow
 * the ranks. With groups they are even shares of those, and else about equally full. */
void merge_across_ranks(buffer *entries, fold_kind fold, int64_t groups);
