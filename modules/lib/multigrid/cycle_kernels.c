#include "multigrid/cycle_kernels.h"

typedef float float_pack __attribute__((vector_size(PACK_BYTES), aligned(16)));
typedef double double_pack __attribute__((vector_size(PACK_BYTES), aligned(16)));

#define REAL float
#define ELEMENT float
#include "multigrid/cycle_template.h"

#define REAL double
#define ELEMENT double
#include "multigrid/cycle_template.h"

#define REAL float
#define ELEMENT float_pack
#include "multigrid/cycle_template.h"

#define REAL double
#define ELEMENT double_pack
#include "multigrid/cycle_template.h"
