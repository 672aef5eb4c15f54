/* Runs a loop's passes. */
#pragma once

#include "journal.h"

/* Collective, for a prepared loop at the top of the deck. The hooks' save_state saves the whole
 * loop, with or without a record. `state_file` holds its state at STATE_GROUP, or is NULL. */
void run_loop(planned_step *one, context *hooks, journal *snapshots, const char *state_file);
