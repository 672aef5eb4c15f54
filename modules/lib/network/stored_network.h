/* A network as plain arrays of a record, `weights0`, `biases0` and so on, with its `widths`. */
#pragma once

#include "network/network.h"

void describe_network(record *to, const network_shape *shape);
void store_network(record *to, network *from);

/* With no layers if the record has no such widths. */
network_shape stored_network_shape(const record *of);

/* Collective. It fails if an array does not fit the widths. */
network load_network(record *from);

/* For an array that every rank holds whole. The second is collective, and fails unless it fits. */
void store_whole(record *to, const char *name, element_type type, shape sizes,
                 const void *elements);
void load_whole(record *from, const char *name, element_type type, shape sizes, void *elements);
