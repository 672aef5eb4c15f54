/* The near-null vectors that a step's keys give. */
#pragma once

#include "data/value.h"
#include "multigrid/hierarchy.h"

enum { COORDINATES_KEY, NEAR_NULL_KEY, BLOCK_SIZE_KEY, NEAR_NULL_KEY_COUNT };

#define NEAR_NULL_KEYS(first)                                                                 \
    [(first) + COORDINATES_KEY] =                                                             \
        {"coordinates", KEY_VALUE,                                                            \
         "for amg on elasticity: nodes × 2 or 3, with the unknowns numbered node by node",    \
         .optional = true, .kinds = DENSE},                                                   \
               [(first) + NEAR_NULL_KEY] = {"near_null_space", KEY_VALUE,                     \
                                            "or n × k vectors that A nearly annihilates",     \
                                            .optional = true, .kinds = DENSE},                \
               [(first) + BLOCK_SIZE_KEY] = {                                                 \
                   "block_size", KEY_INTEGER, "the unknowns of a node; coordinates imply it", \
                   "1",          .least = 1,  .greatest = MOST_NODE_ROWS}

/* For a plan. Checks the keys, and returns the sizes. */
near_null_space plan_near_null(step *self, int first_key, int64_t rows);

/* Collective. The same with this rank's even share of the vectors' rows, which `room` holds. */
near_null_space near_null_of(step *self, int first_key, int64_t rows, buffer *room);
