/* The formats that rank 0 writes as a stream of bytes. Each function is collective, and its file is
 * NULL on the other ranks. */
#pragma once

#include "data/value.h"

#include <stdio.h>

void export_npy(value *given, FILE *to, context *run);
void export_npz(value *given, FILE *to, context *run);
void export_market(value *given, FILE *to, context *run);
void export_csv(value *given, FILE *to, context *run);

/* For a plan: what a rank needs to write a sparse matrix. */
double export_bytes(const sparse *matrix, int ranks);
