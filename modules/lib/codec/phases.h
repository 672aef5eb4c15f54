/* The kernels of a pass. Values are in units of the quantizer's step. */
#pragma once

#include "codec/predictor.h"

/* Context 0 is for special nodes. The others are half octaves of the expected residual. */
enum { PHASE_CONTEXTS = 113 };

/* A pass's storage, on the device. Kernels may read STRIP_SLACK elements past its end. */
typedef struct {
    double *values;              /* reconstructed; in a phase yet to be coded, the originals */
    float *sizes;                /* of the residuals */
    int64_t has_specials, snaps; /* with `snaps`, predictions are rounded to whole steps */
} pass_data;

/* Predicts, quantizes, and gives a symbol a node. */
void encode_phase(const pass *of, int64_t phase, pass_data data, const stencil *taps,
                  uint64_t *symbols);

/* The decoder's two halves: the first gives contexts, and the second takes their numbers. */
void predict_phase(const pass *of, int64_t phase, pass_data data, const stencil *taps,
                   uint64_t *contexts);
void correct_phase(const pass *of, int64_t phase, pass_data data, const uint64_t *numbers);

/* halos.c: values continue the slope at the edge, in part, and sizes repeat the edge. */
void fill_halos(const pass *of, range phases, pass_data data);
