/* A chunk of an HDF5 dataset as a stream that decodes by itself: a header, and then its blocks. */
#pragma once

#include "codec/block_codec.h"
#include "codec/chunk_rule.h"

/* The numbers are on the host, as the file spells them. Appends the stream. */
void encode_chunk(block_codec *work, const chunk_form *form, const chunk_rule *rule,
                  const void *numbers, bit_writer *to);

/* From a stream's header, which is checked. */
chunk_form form_of_chunk(const void *stream, int64_t bytes);

/* The numbers need room for that form. */
void decode_chunk(block_codec *work, const void *stream, int64_t bytes, void *numbers);

/* About what either takes, beside the numbers. */
double chunk_workspace_bytes(const chunk_form *form, bool is_pointwise);
