/* A step's signature is the text of all that its result depends on, a line for each thing: its
 * place, operation and keys, the size and date of its input files, and a checksum of the step
 * before. That of a finished step goes on with its limits, the keys that a resumed job may change.
 *
 * Lines are matched by name, and one that a stored signature lacks counts as its default. So an
 * operation may gain keys, as long as their defaults do what it did without them. */
#pragma once

#include "plan.h"

#define SIGNATURE "signature"

/* Collective. */
void sign_steps(plan *job);

/* Links each step to the one before it, under the signature that that was stored with, if it was.
 */
void chain_signatures(plan *job);

/* With a zero at its end. */
list signature_text(const planned_step *one, bool has_finished);

typedef enum { SAME_STEP, OTHER_STEP, OTHER_STEPS_BEFORE } signature_verdict;

typedef struct {
    signature_verdict verdict;
    phrase difference;  /* unless it is the same */
    planned_step *step; /* the rest only if it is */
    uint32_t checksum, other_limits;
    bool is_cut_short;
} signature_match;

signature_match match_signature(plan *job, const char *stored);
