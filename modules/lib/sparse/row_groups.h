/* Stores neighbouring rows under one list of columns. The unknowns of a finite-element node have
 * the same pattern, so there one index and one element of x serve several entries. */
#pragma once

#include "sparse/tiled_matrix.h"

/* Beside the chosen bands, which would leave so many entries a row. */
bool row_groups_pay(tiled_matrix *a, double left_over);
void store_row_groups(tiled_matrix *a);
