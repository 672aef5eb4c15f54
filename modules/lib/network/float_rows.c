#include "network/float_rows.h"

void take_rows(const float *from, const int32_t *order, int64_t rows, int64_t stride, float *to)
{
    const int64_t vectors = stride / AT_ONCE;
    FOR_SHORT_ROWS(row, rows)
        FOR_VECTORS(v, vectors)
            ((floats *)to)[row * vectors + v] = ((const floats *)from)[order[row] * vectors + v];
}
