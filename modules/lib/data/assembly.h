/* Builds a sparse matrix from entries that any rank may come upon, in any order. */
#pragma once

#include "data/sparse.h"

typedef struct {
    sparse *matrix;
    double mirror_factor;
    bool keeps_first; /* of duplicates, in place of their sum; the ranks must add only their own
                         rows */

    /* Entries of this rank's rows: as given, implied by another rank's, or both at once. */
    list given, implied, paired;
    list outgoing;

    /* Entries that were given together with their mirrors: how many, how many of them with equal
     * values, and the first, from 0. */
    int64_t clashes, equal_clashes, clash_row, clash_column;
} assembly;

/* Call assembly_exchange() about this often, to bound the entries that wait for other ranks. */
enum { ASSEMBLY_BATCH = 1 << 19 };

/* The matrix needs its rows and columns, and is shared evenly unless it has partitions. Unless the
 * factor is 0, each entry off the diagonal implies a mirror of that many times its value, and the
 * two partitions must be the same. */
assembly assembly_of(sparse *matrix, double mirror_factor);

/* A hint, before the first entry: about how many all ranks will add. */
void assembly_expect(assembly *build, int64_t entries);

void assembly_add(assembly *build, int64_t row, int64_t column, double value);

/* Collective. Hands the entries added so far to the ranks that own their rows. */
bool assembly_exchange(assembly *build);

/* Not collective; follows the last exchange. Duplicates are summed, in an order that does not
 * depend on the ranks. */
bool assembly_finish(assembly *build);

/* Collective, after the finish. True on a rank that was given an entry together with its mirror,
 * unless every entry came with an equal one. The message is left to the caller. */
bool assembly_has_clash(assembly *build);

void assembly_free(assembly *build);
