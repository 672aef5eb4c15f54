#pragma once

#include "core/kernel.h"

/* A core sorts so many tokens by their branches, so that it need not guess each one's. */
enum { TOKENS_AT_ONCE = LANES_ARE_THREADS ? 1 : 64 };
