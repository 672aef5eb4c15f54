#pragma once

#include "matmul/multiplication.h"

/* Collective. */
void multiply_cuboids(multiplication *job);
