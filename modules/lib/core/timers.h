/* Wall time by phase. An operation names its phases in its table, and numbers them to match. */
#pragma once

enum { MOST_PHASES = 8 };

typedef struct {
    double seconds[MOST_PHASES];
    int phase;
    double since; /* 0 while no phase is running */
} timers;

double wall_seconds(void);

/* Ends the running phase, if any, and charges time to another from now on. */
void timers_enter(timers *clock, int phase);
void timers_stop(timers *clock);
