/* Fits a phase's predictor to a sample of its nodes. The neighbours are reconstructed values, so
 * the fit also learns to filter the quantizer's noise. */
#pragma once

#include "codec/phases.h"

typedef struct {
    buffer neighbours, samples;
} training;

predictor train_predictor(training *work, const pass *of, int64_t phase, pass_data data,
                          const neighbourhood *around, bool is_hasty);
void training_free(training *of);
