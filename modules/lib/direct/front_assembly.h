/* Assembles a large front, with the parts of its children's updates that other ranks hold. */
#pragma once

#include "direct/worker.h"
#include "ranks/relay.h"

typedef struct {
    int32_t node;
    list parts; /* of update_part: those that fall in this rank's panels */
} front_assembly;

/* Takes the memory of an open front. Adds its messages to the relay, which may be NULL if it has
 * one rank. */
front_assembly prepare_assembly(worker *self, int32_t node, relay *messages);

/* Once those have arrived. It closes the children. */
void assemble_front(worker *self, front_assembly *prepared);

void front_assembly_free(front_assembly *of);
