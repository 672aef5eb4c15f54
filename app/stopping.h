/* When a job must stop, or save its state: the ranks' signals and clocks, agreed among them. */
#pragma once

#include "data/context.h"
#include "ranks/comm.h"

/* Before any thread starts. SIGTERM and SIGUSR1 then wait to be looked at, so no library is
 * interrupted, and none can take them for its own. */
void hold_stop_signals(void);

enum { SAW_TERM, SAW_USR1, OUT_OF_TIME, SAVE_IS_DUE, POLLS_ARE_FAR_APART, VOTES };

typedef struct {
    double deadline, save_every; /* infinite if there is none */
    double last_save, last_poll;
    double votes[VOTES];
    reduction count;
    bool is_counting;
    const char *cause; /* of the stop, once there is one */
    bool ran_out_of_time;
} stopper;

stopper stopper_of(double started, double time_limit, double save_every);

/* Collective. With `may_lag`, frequent polls get the last answer, and so wait for no rank. */
pause_request stopper_poll(stopper *watch, bool may_lag);
void stopper_saved(stopper *watch);

/* Collective. Ends any count that is in flight. */
void stopper_settle(stopper *watch);
