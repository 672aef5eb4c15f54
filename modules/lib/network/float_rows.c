#include "network/float_rows.h"

#include "gemm/thin.h"

void take_rows(const float *from, const int32_t *order, int64_t rows, int64_t stride, float *to)
{
    const int64_t vectors = stride / AT_ONCE;
    FOR_SHORT_ROWS(row, rows)
        FOR_VECTORS(v, vectors)
            ((floats *)to)[row * vectors + v] = ((const floats *)from)[order[row] * vectors + v];
}

float *room_for_rows(buffer *room, int64_t rows, int64_t stride)
{
    const int64_t count = rows * stride + THIN_OVERREAD;
    if (room->count >= count) return on_device(room, UPDATE);
    buffer_free(room);
    *room = buffer_zeroed(count, sizeof(float));
    return on_device(room, UPDATE);
}
