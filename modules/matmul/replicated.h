#pragma once

#include "matmul/multiplication.h"

/* Collective. */
void multiply_replicated(multiplication *job);
