#pragma once

#include "core/kernel.h"

/* A core sorts so many tokens by their branches, so that it need not guess each one's. */
enum { TOKENS_AT_ONCE = LANES_ARE_THREADS ? 1 : 64 };

/* The floats that a lane of a sum over neighbours reads at once. */
enum { FEATURES_AT_ONCE = LANES_ARE_THREADS ? 1 : 8 };
