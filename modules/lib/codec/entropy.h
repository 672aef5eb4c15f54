/* Interleaved rANS (Duda, 2013) with static tables. A stream has bundles of lanes, and each lane
 * has its own state and words. Symbols come in runs, since the contexts of one run may depend on
 * the numbers of the last. A bundle takes an even share of each run, and deals it to its lanes in
 * turn. */
#pragma once

#include "codec/frequencies.h"
#include "core/buffer.h"

/* The symbols, from symbol_of(), are on the device; run r ends before symbol run_ends[r]. */
void entropy_encode(bit_writer *to, const uint64_t *symbols, const int64_t *run_ends, int64_t runs,
                    int contexts);

typedef struct {
    int64_t bundles, width;
    buffer tables, words, lanes;
} entropy_decoder;

void entropy_open(entropy_decoder *made, bit_reader *from, int contexts);

/* Replaces each context of the next run, on the device, by its number. */
void entropy_decode(entropy_decoder *from, uint64_t *symbols, int64_t count);
void entropy_decoder_free(entropy_decoder *of);
