/* A deck checked against the operations' tables: typed arguments, values with shapes, and the step
 * after which each value is no longer needed. */
#pragma once

#include "data/value.h"
#include "deck.h"
#include "ranks/placement.h"

/* The keys at the top of a deck, and those that every step has. Each list ends without a name. */
enum { OUTPUT_KEY, DEVICE_KEY, TIME_LIMIT_KEY, CHECKPOINT_KEY, MEMORY_KEY };
enum { NAME_KEY, OP_KEY, SAVE_KEY };
extern const key job_keys[], step_keys[];

typedef enum { NO_STATE, OWN_STATE, FORMER_STATE } state_source;

/* What the job's files hold of a step. */
typedef struct {
    bool is_finished;
    int part;          /* the file that holds it */
    int stored_values; /* a bit a value */
    state_source state;
    bool is_cut_short;
    uint32_t limits; /* as in its signature */
} earlier_work;

typedef struct {
    const char *name;
    const operation *op;
    const section *written;
    bool save, is_planned;
    step step;
    value values[MOST_VALUES];
    int source_steps[MOST_KEYS]; /* of the arguments that are values */
    int last_use[MOST_VALUES];
    double value_bytes; /* a rank's share of all the values that are alive during it */

    char *signature;
    uint32_t limits; /* a checksum of the keys that may change */
    earlier_work earlier;
    int needed_values; /* by the steps that will run: a bit a value */
    bool is_skipped, is_written;
} planned_step;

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
