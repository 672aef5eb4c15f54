/* Sorts a matrix's entries into bands, jagged rows and long rows. The host lays out the structure,
 * and kernels move the values. */
#pragma once

#include "sparse/tiled_matrix.h"

/* Returns the entries a row that they would leave over. */
double choose_bands(tiled_matrix *a);
void store_bands_and_rest(tiled_matrix *a);
