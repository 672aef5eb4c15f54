#include "core/timers.h"

#include <time.h>

double wall_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void timers_enter(timers *clock, int phase)
{
    timers_stop(clock);
    clock->phase = phase;
    clock->since = wall_seconds();
}

void timers_stop(timers *clock)
{
    if (clock->since) clock->seconds[clock->phase] += wall_seconds() - clock->since;
    clock->since = 0;
}
