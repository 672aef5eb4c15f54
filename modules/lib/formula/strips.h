/* A lane's work: it reads a strip of a space of up to four axes, runs a program on it, and folds or
 * stores the result. */
#pragma once

#include "core/shape.h"
#include "formula/elementary.h"
#include "formula/instructions.h"

/* Device memory is sure of no more alignment than an element's. */
typedef double reals __attribute__((vector_size(STRIP * 8), aligned(8), may_alias));
typedef float singles __attribute__((vector_size(STRIP * 4), aligned(4), may_alias));
typedef int64_t wholes __attribute__((vector_size(STRIP * 8), aligned(8), may_alias));
typedef uint64_t wrapping __attribute__((vector_size(STRIP * 8), aligned(8), may_alias));

enum { INNER = MOST_AXES - 1, LOOKAHEAD_BYTES = 2048 };

/* Element (i, j, k, l) lies at first + i strides[0] + ... With no data, that sum is the element. */
typedef struct {
    void *data;
    int64_t type, first, strides[MOST_AXES];
    int32_t is_flat;   /* the strides are those of the space itself */
    int32_t is_column; /* it has a stride along the first axis alone */
} strided_array;

typedef struct {
    int64_t sizes[MOST_AXES];
    double inverses[MOST_AXES];
} strip_space;

/* Up to STRIP consecutive flat indices. */
typedef struct {
    int64_t flat, count, at[MOST_AXES];
    bool is_in_one_row;
} strip_place;

/* A GPU divides integers slowly. The half keeps the quotient right, up to 2^50. */
ELEMENTARY strip_place place_of_strip(const strip_space *space, int64_t flat, int64_t count)
{
    if (flat + count <= space->sizes[INNER])
        return (strip_place){flat, count, {[INNER] = flat}, true};
    strip_place made = {flat, count};
#pragma unroll
    for (int axis = INNER; axis > 0; axis--) {
        const int64_t size = space->sizes[axis];
        const int64_t above =
            flat < size ? 0 : (int64_t)(((double)flat + 0.5) * space->inverses[axis]);
        made.at[axis] = flat - above * size;
        flat = above;
    }
    made.at[0] = flat;
    made.is_in_one_row = made.at[INNER] + count <= space->sizes[INNER];
    return made;
}

ELEMENTARY int64_t offset_in(const strided_array *of, const int64_t at[MOST_AXES])
{
    return of->first + at[0] * of->strides[0] + at[1] * of->strides[1] + at[2] * of->strides[2] +
           at[3] * of->strides[3];
}

ELEMENTARY bool is_one_piece(const strided_array *of, const strip_place *place)
{
    return place->count == STRIP &&
           (of->is_flat || (place->is_in_one_row && of->strides[INNER] == 1));
}

ELEMENTARY void move_to_next_row(const strip_space *space, int64_t at[MOST_AXES])
{
    at[INNER] = 0;
    const bool carries = ++at[2] == space->sizes[2];
    if (carries) at[2] = 0;
    if (carries && ++at[1] == space->sizes[1]) at[1] = 0, at[0]++;
}

/* The part of a strip in each row: its first `done` elements lie in earlier rows. */
#define FOR_ROWS_OF_STRIP(done, length, at, space, place)                                          \
    for (int64_t at[MOST_AXES] = {(place)->at[0], (place)->at[1], (place)->at[2], (place)->at[3]}, \
                 done = 0, length = 0;                                                             \
         (length = least((place)->count - done, (space)->sizes[INNER] - at[INNER])) > 0;           \
         done += length, move_to_next_row(space, at))

ELEMENTARY void gather_row(const strided_array *from, int64_t offset, int64_t count,
                           word *restrict to)
{
    const int64_t step = from->strides[INNER];
    if (!from->data) {
        for (int64_t i = 0; i < count; i++) to[i].integer = offset + i * step;
    } else if (from->type == FLOAT32) {
        for (int64_t i = 0; i < count; i++) to[i].real = ((float *)from->data)[offset + i * step];
    } else if (step == 0) {
        const word only = ((word *)from->data)[offset];
        for (int64_t i = 0; i < count; i++) to[i] = only;
    } else {
        for (int64_t i = 0; i < count; i++) to[i] = ((word *)from->data)[offset + i * step];
    }
}

ELEMENTARY void fill_strip(const strided_array *from, int64_t offset, word *staged)
{
    const word only = !from->data             ? (word){.integer = offset}
                      : from->type == FLOAT32 ? (word){.real = ((float *)from->data)[offset]}
                                              : ((word *)from->data)[offset];
    *(wholes *)staged = (wholes){0} + only.integer;
}

/* In place if it can be, and else in `staged`. */
ELEMENTARY const word *read_strip(const strided_array *from, const strip_space *space,
                                  const strip_place *place, word *staged)
{
    if (from->data && is_one_piece(from, place)) {
        const int64_t offset =
            from->is_flat ? from->first + place->flat : offset_in(from, place->at);
        if (from->type != FLOAT32) {
            prefetch_bytes((word *)from->data + offset, LOOKAHEAD_BYTES, sizeof(reals));
            return (word *)from->data + offset;
        }
        *(reals *)staged =
            __builtin_convertvector(*(singles *)((float *)from->data + offset), reals);
        return staged;
    }
    if (place->count < STRIP) *(reals *)staged = (reals){0};
    FOR_ROWS_OF_STRIP(done, length, at, space, place)
        gather_row(from, offset_in(from, at), length, staged + done);
    return staged;
}

ELEMENTARY void write_strip(const strided_array *to, const strip_space *space,
                            const strip_place *place, const word *found)
{
    if (is_one_piece(to, place)) {
        const int64_t offset = offset_in(to, place->at);
        if (to->type == FLOAT32)
            *(singles *)((float *)to->data + offset) =
                __builtin_convertvector(*(reals *)found, singles);
        else
            *(wholes *)((word *)to->data + offset) = *(wholes *)found;
        return;
    }
    FOR_ROWS_OF_STRIP(done, length, at, space, place) {
        const int64_t offset = offset_in(to, at), step = to->strides[INNER];
        if (to->type == FLOAT32)
            for (int64_t i = 0; i < length; i++)
                ((float *)to->data)[offset + i * step] = (float)found[done + i].real;
        else
            for (int64_t i = 0; i < length; i++)
                ((word *)to->data)[offset + i * step] = found[done + i];
    }
}
