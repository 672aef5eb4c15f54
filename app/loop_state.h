/* A running loop in a checkpoint: its pass and step, its table, its carried values, the attributes
 * and live values of the pass's finished steps, and the state of the step that is running. */
#pragma once

#include "io/output.h"
#include "planned_step.h"

#define INNER_STATE "inner"

/* Collective. The record, which may be NULL, is the state of the innermost running step. */
void write_loop_state(output *out, const char *path, planned_step *one, record *innermost);

/* Collective. It leaves the values of sources to be made again. */
void read_loop_state(const char *file, const char *path, planned_step *one);
