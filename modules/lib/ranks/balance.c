#include "ranks/balance.h"

#include "ranks/comm.h"
#include "ranks/log.h"

#include <math.h>

list gather_speeds(double work, double seconds)
{
    double own = work > 0 ? work / fmax(seconds, 1e-9) : INFINITY, slowest = INFINITY;
    list all = comm_gather_lists(&(list){&own, 1}, sizeof own);
    FOR_ITEMS(const double, speed, &all) slowest = fmin(slowest, *speed);
    FOR_ITEMS(double, speed, &all)
        *speed = isfinite(*speed) ? *speed : isfinite(slowest) ? slowest : 1;
    return all;
}

void cut_by_speed(int64_t total, const double *speeds, int64_t parts, int64_t *starts)
{
    double sum = 0, before = 0;
    FOR_ALL(speed, speeds, parts) sum += *speed;
    const int64_t fewest = total >= parts;
    starts[0] = 0;
    for (int64_t k = 1; k < parts; k++) {
        before += speeds[k - 1];
        starts[k] = least(greatest(llrint((double)total * before / sum), starts[k - 1] + fewest),
                          total - (parts - k) * fewest);
    }
    starts[parts] = total;
}

double time_of_cut(const double *speeds, int64_t parts, const int64_t *starts)
{
    double longest = 0;
    for (int64_t k = 0; k < parts; k++)
        longest = fmax(longest, (double)(starts[k + 1] - starts[k]) / speeds[k]);
    return longest;
}

void log_shares(int64_t own, const char *when)
{
    const double mean = (double)comm_sum(own) / comm_size(), smallest = (double)comm_min(own);
    log_line("    after %s, the ranks take %.2f to %.2f even shares, by their speeds", when,
             smallest / mean, (double)comm_max(own) / mean);
}
