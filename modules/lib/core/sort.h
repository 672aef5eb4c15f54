/* The one sort on the device. */
#pragma once

#include "core/buffer.h"

/* Sorts uint64_t keys below 2^key_bits, each with a uint64_t payload. Equal keys keep their order.
 * It needs as much memory again, and the buffers may come back as other allocations. */
void sort_by_key(buffer *keys, buffer *payloads, int key_bits);

/* Of sorted keys below `count`: int64_t [count + 1], where those of each value start. */
buffer starts_of_sorted(buffer *keys, int64_t count);
