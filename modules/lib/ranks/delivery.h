/* Sends items to the ranks that own them. */
#pragma once

#include "ranks/partition.h"

/* Collective. Every item starts with an int64_t index, and goes to that index's owner. Returns the
 * items that came here, by sender and then in the order sent; NULL on every rank if any has failed.
 */
void *deliver_to_owners(const void *items, int64_t count, size_t size, const partition *owners,
                        int64_t *delivered);
