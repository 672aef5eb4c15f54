/* MGARD's transform (Ainsworth, Tugluk, Whitney and Klasky), in place on a pyramid. */
#pragma once

#include "codec/levels.h"

/* From values on level 0 to coefficients on every level. The nodes that a level shares with the
 * next hold 0, and the coarsest level holds its projection. */
void pyramid_decompose(grid_levels *of, double *pyramid);

/* From coefficients on the levels from `finest` up, to values on that one. */
void pyramid_recompose(grid_levels *of, double *pyramid, int finest);

typedef enum { SUBTRACT, ADD, REPLACE_NAN } combination;

/* Combines a level with P times the next. */
void pyramid_interpolate(grid_levels *of, double *pyramid, int index, int64_t how);

/* inpainting.c: replaces each NaN on level 0 by a value that costs no coefficient. */
void pyramid_inpaint(grid_levels *of, double *pyramid);
