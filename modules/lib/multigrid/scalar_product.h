/* The passes of a product whose blocks are single numbers, for tables with a slot for every column.
 */
#pragma once

#include "sparse/product_passes.h"

product_pass count_staged_rows, multiply_staged_rows;
