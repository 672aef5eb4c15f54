/* A step's signature is the text of all that its result depends on, a line for each thing: its
 * place, operation and keys, the size and date of its input files, and a checksum of the steps
 * before. */
#pragma once

#include "plan.h"

#define SIGNATURE "signature"

/* A stored signature ends with one more line, for the keys that a resumed job may change. */
#define LIMITS_LINE "checksum of its limits: "
#define CUT_SHORT ", which cut it short"

/* Collective. */
void sign_steps(plan *job);

/* The first thing in which two signatures differ. */
phrase signature_difference(const char *then, const char *now);
