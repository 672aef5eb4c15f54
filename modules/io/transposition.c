#include "io/transposition.h"

#include <string.h>

enum { LINE = 64 };
typedef uint64_t cache_line __attribute__((vector_size(LINE), may_alias));

/* Whole lines go past the cache, which would first fetch what they replace. */
static inline void write_run(const char *from, int64_t bytes, char *to)
{
    int64_t done = least((int64_t)(-(uintptr_t)to % LINE), bytes);
    if (done) memcpy(to, from, done);
    for (cache_line line; done + LINE <= bytes; done += LINE) {
        memcpy(&line, from + done, LINE);
        __builtin_nontemporal_store(line, (cache_line *)(to + done));
    }
    if (done < bytes) memcpy(to + done, from + done, bytes - done);
}

/* The lines that a run only partly covers. */
static inline void fetch_ends(const char *run, int64_t bytes)
{
    if ((uintptr_t)run % LINE) __builtin_prefetch(run, 1);
    if ((uintptr_t)(run + bytes) % LINE) __builtin_prefetch(run + bytes, 1);
}

/* Through a small tile, so that each cache line of either side is met once. */
static inline __attribute__((always_inline)) void transpose(const char *from, int64_t from_stride,
                                                            int64_t rows, int64_t columns,
                                                            size_t size, char *to,
                                                            int64_t to_stride)
{
    enum { HEIGHT = 16 };
    _Alignas(LINE) char tile[HEIGHT][TRANSPOSED_RUN * sizeof(double)];
    for (int64_t top = 0; top < rows; top += HEIGHT)
        for (int64_t left = 0; left < columns; left += TRANSPOSED_RUN) {
            const int64_t height = least(rows - top, HEIGHT),
                          width = least(columns - left, TRANSPOSED_RUN);
            for (int64_t i = 0; i < height; i++)
                fetch_ends(to + ((top + i) * to_stride + left) * size, width * (int64_t)size);
            for (int64_t j = 0; j < width; j++)
                for (int64_t i = 0; i < height; i++)
                    memcpy(tile[i] + j * size, from + ((left + j) * from_stride + top + i) * size,
                           size);
            for (int64_t i = 0; i < height; i++)
                write_run(tile[i], width * (int64_t)size,
                          to + ((top + i) * to_stride + left) * size);
        }
}

void place_transposed(const char *from, box piece, box part, int64_t axes, size_t size, char *to)
{
    int64_t in[MOST_AXES] = {1}, out[MOST_AXES], first = 0;
    for (int axis = 1; axis < MOST_AXES; axis++) in[axis] = in[axis - 1] * piece.sizes[axis - 1];
    for (int64_t axis = MOST_AXES - 1, stride = 1; axis >= 0; stride *= part.sizes[axis--]) {
        out[axis] = stride;
        first += (piece.start[axis] - part.start[axis]) * stride;
    }
    const int64_t last = greatest(axes - 1, 1), rows = piece.sizes[0], columns = piece.sizes[last];
    piece.sizes[last] = 1;
    for (int64_t j = 0; j < piece.sizes[1]; j++)
        for (int64_t k = 0; k < piece.sizes[2]; k++) {
            const char *source = from + (j * in[1] + k * in[2]) * size;
            char *target = to + (first + j * out[1] + k * out[2]) * size;
            if (size == sizeof(float))
                transpose(source, in[last], rows, columns, sizeof(float), target, out[0]);
            else
                transpose(source, in[last], rows, columns, sizeof(double), target, out[0]);
        }
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
