#include "ranks/bandwidth.h"

#include "core/buffer.h"
#include "core/kernel.h"
#include "core/timers.h"
#include "ranks/comm.h"

#include <math.h>

double measure_bandwidth(void)
{
    enum { COUNT = 32 << 20, TRIES = 6 };
    SCOPED(buffer) from = buffer_zeroed(COUNT, sizeof(double));
    SCOPED(buffer) to = buffer_zeroed(COUNT, sizeof(double));
    const double *source = on_device(&from, READ);
    double *target = on_device(&to, WRITE), quickest = INFINITY;
    for (int k = 0; k < TRIES && all_ok(); k++) {
        const double start = wall_seconds();
        FOR_EACH(i, COUNT) target[i] = source[i];
        quickest = fmin(quickest, wall_seconds() - start);
    }
    return 2.0 * COUNT * sizeof(double) / quickest;
}
