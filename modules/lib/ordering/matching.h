/* A maximum matching, by BTF. It runs on the host of rank 0, and every rank gets the result. */
#pragma once

#include "ordering/graph.h"

/* Collective. Puts as many entries on the diagonal as any row order can, and returns how many: the
 * structural rank. Row j of the matched matrix is rows[j]. */
int32_t match_rows(const graph *a, int32_t *rows);
