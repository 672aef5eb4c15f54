/* A deck checked against the operations' tables: typed arguments, values with shapes, and the step
 * after which each value is no longer needed. */
#pragma once

#include "data/step.h"
#include "deck.h"
#include "ranks/placement.h"

/* The keys at the top of a deck, and those that every step has. */
enum { OUTPUT_KEY, DEVICE_KEY, TIME_LIMIT_KEY, CHECKPOINT_KEY, MEMORY_KEY, JOB_KEYS };
enum { NAME_KEY, OP_KEY, SAVE_KEY, STEP_KEYS };
extern const key job_keys[JOB_KEYS], step_keys[STEP_KEYS];

typedef enum { NO_STATE, OWN_STATE, FORMER_STATE } state_source;

/* What the job's files hold of a step. */
typedef struct {
    bool is_finished, is_cut_short;
    int part; /* the file that holds it */
    state_source state;
    uint32_t other_limits; /* a checksum of its limits, or 0 if they are this job's */
    bool is_signed;
    uint32_t checksum; /* of the signature that it was first stored with */
} earlier_work;

typedef struct {
    int step, index;
} value_place;

typedef struct {
    int last_use;   /* a step */
    bool is_stored; /* by an earlier run */
    bool is_needed; /* by the steps that will run */
} value_use;

typedef struct {
    const char *name;
    const section *written;
    bool save, is_planned;
    step step;
    value_place *sources; /* [key_count]: of the arguments that are values */
    value_use *uses;      /* [value_count] */
    double value_bytes;   /* a rank's share of all the values that are alive during it */

    list signature;           /* of signature_line */
    uint32_t checksum_before; /* of the signature of the step before it */
    earlier_work earlier;
    bool is_skipped, is_written;
} planned_step;

/* "name: words\n" */
typedef struct {
    char *text;
    bool is_limit;   /* its key may change */
    bool is_default; /* so a release that lacked the key did the same */
} signature_line;

typedef struct {
    const char *output;
    device_choice device;
    double time_limit, checkpoint_every; /* infinite unless the deck gives them */
    int64_t node_memory;                 /* 0 unless the deck gives it */
    const section *top;
    planned_step *steps;
    int step_count;
} plan;

/* Not collective. The deck must outlive the plan. The steps are planned once the job's own keys
 * have been read and its device chosen. */
bool plan_job(plan *made, const deck *written);
bool plan_steps(plan *made, const deck *written, int ranks);
void plan_free(plan *made);

/* Runs the operation's own plan, once, if the shapes of all its inputs are known. */
bool plan_step(planned_step *one);

/* Puts a step's place and name, or the place of a key at the top, in front of the failure. */
void locate_in_step(const planned_step *one);
void locate_at_job_key(const plan *made, int index);
