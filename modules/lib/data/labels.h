/* What describes an array beyond its numbers: attributes, and each axis's name and coordinates.
 * They are whole on every rank, on the host. */
#pragma once

#include "core/element.h"
#include "core/shape.h"
#include "data/attributes.h"

typedef struct {
    char *name; /* NULL if it has none */
    attributes about;
    int64_t type;      /* an element_type */
    void *coordinates; /* [the axis's size]; NULL if it has none */
} axis_label;

/* The attribute of an array of codes that lists the texts for which they stand. */
#define CATEGORIES "categories"

typedef struct {
    attributes about;
    axis_label axes[MOST_AXES];
} labels;

/* Along each axis, the nodes first, first + step, ..., of which none passes `last`. */
typedef struct {
    int64_t first[MOST_AXES], last[MOST_AXES], step;
    shape counts;
} node_choice;

node_choice all_nodes(shape of);

/* A copy, with the coordinates of the chosen nodes. */
labels labels_of_nodes(const labels *of, node_choice chosen);
axis_label axis_label_of_nodes(const axis_label *of, int64_t first, int64_t step, int64_t last,
                               int64_t count);

/* Copies the names and coordinates of the axes that have neither yet. */
void labels_adopt_axes(labels *to, const labels *from, shape sizes);

/* For a plan: the array will have them. */
void promise_categories(labels *of);

int64_t coordinate_bytes(const labels *of, shape sizes);
void labels_free(labels *of);
