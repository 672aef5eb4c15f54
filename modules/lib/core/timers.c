#include "core/timers.h"

#include <string.h>
#include <time.h>

double wall_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int position_of(const timers *clock, const char *name)
{
    int position = 0;
    while (position < clock->count && strcmp(clock->names[position], name) != 0) position++;
    return position;
}

const char *timers_enter(timers *clock, const char *name)
{
    const char *before = clock->since ? clock->names[clock->running] : NULL;
    const double now = wall_seconds();
    if (before) clock->seconds[clock->running] += now - clock->since;
    clock->since = name ? now : 0;
    if (!name) return before;
    const int position = position_of(clock, name);
    if (position == clock->count && position < MOST_PHASES) clock->names[clock->count++] = name;
    clock->running = position < MOST_PHASES ? position : MOST_PHASES - 1;
    return before;
}

void timers_stop(timers *clock) { timers_enter(clock, NULL); }

double timers_seconds(const timers *clock, const char *name)
{
    const int position = position_of(clock, name);
    return position < clock->count ? clock->seconds[position] : 0;
}
