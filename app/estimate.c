#include "estimate.h"

#include "core/device.h"

#include <math.h>

static double bytes_of(const value *of, int ranks)
{
    if (of->kind == SPARSE) return sparse_share_bytes(&of->sparse, ranks);
    return of->kind == DENSE && value_has_shape(of) && !of->dense.is_streamed
               ? dense_share_bytes(&of->dense, ranks)
               : 0;
}

static double helper_bytes(const reading *key)
{
    const planned_step *helper = key->helper;
    return helper
               ? bytes_of(helper->step.values[0], helper->step.ranks) + helper->step.workspace_bytes
               : 0;
}

void estimate_memory(scope *of)
{
    SCOPED_MEMORY double *freed_after = allocate_zeroed(of->step_count + 1, sizeof *freed_after);
    double live = 0;
    for (int index = 0; index < of->step_count && !failed(); index++) {
        planned_step *one = &of->steps[index];
        for (int i = 0; i < one->step.value_count; i++) {
            if (one->step.entries[i].is_on_demand && unwanted_values(one) >> i & 1) continue;
            const double bytes = bytes_of(one->step.values[i], of->ranks);
            live += bytes;
            freed_after[one->uses[i].last_use] += bytes;
        }
        one->value_bytes = live;
        for (int i = 0; i < one->step.key_count; i++)
            one->value_bytes += helper_bytes(&one->readings[i]);
        live -= freed_after[index];
    }
}

/* Its carried values count among its own. */
double estimate_loop(loop *of)
{
    estimate_memory(&of->inside);
    double most = 0;
    FOR_ALL(one, of->inside.steps, of->inside.step_count)
        most = fmax(most, one->value_bytes + one->step.workspace_bytes);
    for (int i = 0; i < of->inside.carried_count; i++)
        most += helper_bytes(&of->carryings[i].next_reading);
    return most;
}

/* A workspace is only estimated, so half of it counts. On a GPU the values are not the host's. */
void check_memory(const scope *top)
{
    for (const planned_step *one = top->steps;
         one < top->steps + top->step_count && device_is_host(); one++) {
        const double workspace = one->step.workspace_bytes - one->step.optional_bytes;
        if ((one->value_bytes + workspace / 2) * device_node_ranks() <= memory_of_node()) continue;
        fail(STEP_FAILED, "out of memory: it needs about %s a rank, and a node has %s for its %s",
             bytes_text(one->value_bytes + workspace).text, bytes_text(memory_of_node()).text,
             counted(device_node_ranks(), "rank").text);
        locate_in_step(one);
        return;
    }
}
