#include "core/element.h"

const char *const element_type_names[] = {"float32", "float64", "int64", "uint8", NULL};
const char *const real_type_names[] = {"float32", "float64", NULL};
