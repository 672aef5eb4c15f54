/* The one scan on the device. */
#pragma once

#include "core/buffer.h"

/* Replaces each int32_t or int64_t by the sum up to and including it. So counts that follow a 0
 * become the starts of their rows. Only the last comes to the host, and is returned; 0 after a
 * failure. */
int64_t running_totals(buffer *counts);
