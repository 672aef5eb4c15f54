/* A network as plain arrays of a record, `weights0`, `biases0` and so on, with its `widths`. */
#pragma once

#include "data/record.h"
#include "network/network.h"

void describe_network(record *to, const network_shape *shape);
void store_network(record *to, network *from);

/* With no layers if the record has no such widths. In a plan, the last may be 0. */
network_shape stored_network_shape(const record *of);

/* Collective. It fails if an array does not fit the widths. */
network load_network(record *from);
