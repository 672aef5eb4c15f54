/* MGARD's transform (Ainsworth, Tugluk, Whitney and Klasky), in place on a pyramid. */
#pragma once

#include "mgard/levels.h"

/* From values on level 0 to coefficients on every level. The nodes that a level shares with the
 * next hold 0, and the coarsest level holds its projection. */
void decompose(grid_levels *of, double *pyramid);

/* From coefficients on the levels from `finest` up, to values on that one. */
void recompose(grid_levels *of, double *pyramid, int finest);

typedef enum { SUBTRACT, ADD, REPLACE_NAN } combination;

/* Combines a level with P times the next. */
void interpolate(grid_levels *of, double *pyramid, int index, int64_t how);

/* inpainting.c: replaces each NaN on level 0 by a value that costs no coefficient. */
void inpaint(grid_levels *of, double *pyramid);
