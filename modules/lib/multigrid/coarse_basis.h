/* Changes a coarse level's unknowns so that its diagonal blocks become the identity. That is its
 * scaling and its block Jacobi, and takes the place of orthonormalizing T. */
#pragma once

#include "multigrid/node_matrix.h"

/* Collective. All three are localized, and are changed in place. Returns the level's near-null
 * vectors, as double [local columns][k][k], with the ghosts yet to be filled. */
buffer normalize_coarse_level(node_matrix *coarse, node_matrix *p, node_matrix *r);
