/* From a step's settings to its arguments and its plan. Nothing here is collective. After a
 * failure, locate_in_step() knows the place. */
#pragma once

#include "planned_step.h"

enum { NAME_KEY, OP_KEY, SAVE_KEY, EXPECT_KEY, STEP_KEYS };
extern const key step_keys[STEP_KEYS];

/* Gives a scope its steps, none of which has been read. */
bool open_steps(scope *of, const setting *steps);

/* Reads it the first time. After that, only the keys are read again whose variables have changed.
 */
bool read_step(planned_step *one);

/* The same for one key. A failure is the owner's. */
bool read_key(reading *key, planned_step *owner);

/* A step with no name, which tests a formula. NULL if the setting is absent or null. */
planned_step *new_condition(viewpoint from, const setting *formula, planned_step *subject);

/* Runs the operation's own plan, if the shapes of all its inputs are known. */
bool plan_step(planned_step *one);

/* Reads and plans a step with no name, which may be NULL. A failure is the owner's. */
bool plan_helper(planned_step *helper, planned_step *owner);

/* Fails unless the key takes the value that it has. */
bool check_kind(const reading *key, planned_step *owner);
