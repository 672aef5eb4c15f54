/* Wall time by phase. Phases have names, so that one engine can call another. */
#pragma once

/* Further phases are charged to the last. */
enum { MOST_PHASES = 32 };

typedef struct {
    const char *names[MOST_PHASES]; /* in the order in which they were first entered */
    double seconds[MOST_PHASES];
    int count, running;
    double since; /* 0 while no phase is running */
} timers;

double wall_seconds(void);

/* Ends the running phase, and charges time to another from now on, or with NULL to none. The name
 * must outlive the timers. Returns the phase that was running, to be entered again later. */
const char *timers_enter(timers *clock, const char *name);
void timers_stop(timers *clock);

/* 0 for a phase that was never entered. */
double timers_seconds(const timers *clock, const char *name);
