/* A deck checked against the operations' tables: typed arguments, values with shapes, and the step
 * after which each value is no longer needed. */
#pragma once

#include "deck.h"
#include "planned_step.h"
#include "ranks/placement.h"

/* The keys at the top of a deck. */
enum {
    OUTPUT_KEY,
    DEVICE_KEY,
    TIME_LIMIT_KEY,
    CHECKPOINT_KEY,
    MEMORY_KEY,
    VARIABLES_KEY,
    JOB_KEYS
};
extern const key job_keys[JOB_KEYS];

typedef struct {
    const char *output;
    device_choice device;
    double time_limit, checkpoint_every; /* infinite unless the deck gives them */
    int64_t node_memory;                 /* 0 unless the deck gives it */
    const setting *written;
    pool memory;
    scope top;
} plan;

/* Not collective. The deck must outlive the plan, which must stay where it is. The steps are
 * planned once the job's own keys have been read and its device chosen. */
bool plan_job(plan *made, const deck *written);
bool plan_steps(plan *made, int ranks);
void plan_free(plan *made);

/* Puts the place of a key at the top in front of the failure. */
void locate_at_job_key(const plan *made, int index);
