/* The features of one rank's nodes, and dropout. Sparse features stay sparse. */
#pragma once

#include "models/item_rows.h"
#include "models/neighbour_sums.h"

/* Whether an element is dropped follows from the stream, its column, and the user's number for its
 * node. */
typedef struct {
    uint64_t stream;
    const int64_t *nodes; /* on the device */
    double share;         /* 0 to keep all */
} dropout;

static inline float dropout_scale(dropout of) { return (float)(1 / (1 - of.share)); }

/* [rows][row_stride(width)] on the device, perhaps in place. It also sets what is negative to 0, if
 * it `rectifies`. */
void drop_out(dropout by, const float *from, int64_t rows, int64_t width, bool rectifies,
              float *to);

typedef struct {
    bool is_sparse;
    int64_t rows, width;
    buffer given;                       /* float: [rows][row_stride], or the entries */
    grouped_matrix by_node, by_feature; /* with the values that dropout has left */
    buffer entry_rows, sources; /* int32_t: by_node's rows; its entry for each of by_feature's */
} node_features;

/* Collective. */
node_features node_features_of(step *self, int key, item_order order);
void node_features_free(node_features *of);

/* Gives both matrices their values. */
void drop_entries(node_features *of, dropout by);
