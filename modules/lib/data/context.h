/* What a running operation may ask of whoever runs it. Every hook is optional, so a zeroed context
 * is valid: it is silent and never stops. */
#pragma once

#include "core/error.h"
#include "core/timers.h"

struct record;

typedef enum { GO_ON, SAVE_AND_GO_ON, SAVE_AND_STOP } pause_request;

typedef struct context {
    timers timers;

    /* Reports how far the work has come. Call it freely: the runner thins the lines out. */
    void (*progress)(struct context *self, const char *text);

    /* Collective, at a point from which the work could be taken up again. Unless it says to go on,
     * the operation passes its state to save_state, if it has any; to stop, it then fails with
     * JOB_STOPPED and a message that says where it was. An answer that may lag costs no waiting. */
    pause_request (*poll)(struct context *self, bool may_lag);
    void (*save_state)(struct context *self, struct record *state);

    /* For files that no other rank needs, and that go with the step's values. */
    const char *scratch_folder;

    /* What save_state was given in an earlier run of this step, or NULL. */
    struct record *restored_state;
} context;

void report_progress(context *run, const char *format, ...) PRINTF_LIKE(2);

/* For frequent polls. */
pause_request should_pause(context *run);

/* Collective. Saves the state, and then stops if that was asked. `done` is such as "12 steps". */
void pause_with(context *run, pause_request request, struct record *state, const char *done);

/* For work that has no state to save, and would start again: a yes also fails with JOB_STOPPED. */
bool stop_if_asked(context *run);
