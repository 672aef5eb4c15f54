/* A dense array, spread over the ranks. */
#pragma once

#include "core/buffer.h"
#include "core/extremes.h"
#include "data/labels.h"
#include "data/redistribute.h"

/* Where the elements are, of an array that is too large to hold. Not collective. */
typedef struct box_source {
    void (*read)(struct box_source *self, box part, void *elements);
    void (*close)(struct box_source *self);
} box_source;

typedef struct {
    element_type type;
    shape shape;
    bool has_fill;
    double fill;       /* marks a missing element; exact in the array's type */
    int64_t most_held; /* from a plan: the most elements on any rank; 0 for the flat layout */

    labels labels;
    layout layout;
    buffer data; /* this rank's boxes */

    int stored_size;    /* of an element in the binary file that it was read from, or 0 */
    bool is_streamed;   /* from a plan: it will have a source, and no data */
    box_source *source; /* only a key that `streams` is given such an array */
} dense;

/* The same type, shape and fill value, with no data or labels. */
dense dense_like(const dense *model);

/* Gives a described array the flat layout, and a buffer that is yet to be written. */
void dense_lay_flat(dense *array);

/* Makes a vector of this rank's share of one that every rank holds whole on the host: float64 from
 * double, or int64 from int32_t. */
void dense_from_whole(dense *made, element_type type, const void *whole, int64_t length);

/* Gives a described array its share of one that every rank holds whole. */
void hand_over_whole(dense *to, const void *elements);

/* For a plan: the bytes that one of so many ranks holds at most. */
double dense_share_bytes(const dense *array, int ranks);

/* Collective. The array's data in a layout, or in the flat one: its own buffer if that is how it
 * lies, and otherwise `spare`, which the caller frees. */
buffer *dense_data_in(dense *array, const layout *wanted, buffer *spare);
buffer *dense_flat_data(dense *array, buffer *spare);

/* Collective. The same as float64, on the device, with NaN for the fill value. */
const double *dense_flat_reals(dense *array, buffer *spare);

/* The same array in float64 and the same layout, without its labels. */
dense dense_widened(dense *array);

void dense_free(dense *array);

/* Collective. own_extremes() over all ranks. */
extremes find_extremes(const void *data, element_type type, int64_t count, double fill);

/* The fill value in the form that find_extremes() takes. */
double fill_or_nan(const dense *array);

/* Gives an array of reals a fill value, as near as its type allows, and puts that for NaN. */
void dense_fill_nans(dense *array, double fill);

/* Replaces this rank's elements that equal `mark` by the fill value. */
void dense_mark_as_fill(dense *array, double mark);
