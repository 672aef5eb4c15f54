/* A core takes many nodes through several steps in its cache. A GPU's lane takes one strip through
 * one, and has no registers for more. */
#pragma once

#include "core/kernel.h"

enum { LANES_ARE_CORES = !LANES_ARE_THREADS };
