#include "codec/quantum.h"

#include <math.h>
#include <stdlib.h>

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

bool find_quantum(lattice field, grid nodes, scale *by)
{
    enum { SAMPLES = 1024 };
    SCOPED(buffer) sample = buffer_of(SAMPLES, sizeof(double));
    double *x = on_device(&sample, WRITE);
    FOR_EACH(i, SAMPLES)
        x[i] = element_at(field.data, field.type, random_node(&field, nodes, i, -1, NULL));
    x = on_host(&sample, UPDATE);
    if (failed()) return false;
    int count = 0;
    for (int i = 0; i < SAMPLES; i++)
        if (is_ordinary(*by, x[i])) x[count++] = x[i];
    qsort(x, count, sizeof *x, compare_reals);
    double quantum = INFINITY;
    for (int i = 1; i < count; i++)
        if (x[i] > x[i - 1]) quantum = fmin(quantum, x[i] - x[i - 1]);
    if (isinf(quantum) || quantum <= by->step) return false;

    /* The least gap carries rounding errors, so each small gap sharpens it for the larger ones. */
    for (int64_t longest = 1; longest < 1L << 32; longest *= 4) {
        double span = 0, quanta = 0;
        for (int i = 1; i < count; i++) {
            const double gap = x[i] - x[i - 1], multiple = rint(gap / quantum);
            if (multiple <= (double)longest) span += gap, quanta += multiple;
        }
        if (quanta) quantum = span / quanta;
    }
    for (int i = 1; i < count; i++)
        if (!(fabs(remainder(x[i] - x[0], quantum)) <= by->step / 4)) return false;
    by->centre = x[count / 2];
    by->step = quantum;
    return true;
}
