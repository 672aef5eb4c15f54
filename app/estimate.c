#include "estimate.h"

static double bytes_of(const value *of, int ranks)
{
    if (of->kind == SPARSE) return sparse_share_bytes(&of->sparse, ranks);
    return of->kind == DENSE && value_has_shape(of) ? dense_share_bytes(&of->dense, ranks) : 0;
}

void estimate_memory(plan *job, int ranks)
{
    SCOPED_MEMORY double *freed_after = allocate_zeroed(job->step_count, sizeof *freed_after);
    double live = 0;
    for (int index = 0; index < job->step_count && !failed(); index++) {
        planned_step *one = &job->steps[index];
        for (int i = 0; i < one->step.value_count; i++) {
            const double bytes = bytes_of(one->step.values[i], ranks);
            live += bytes;
            freed_after[one->uses[i].last_use] += bytes;
        }
        one->value_bytes = live;
        live -= freed_after[index];
    }
}

/* A workspace is only estimated, so half of it counts. On a GPU the values are not the host's. */
void check_memory(const plan *job)
{
    for (const planned_step *one = job->steps;
         one < job->steps + job->step_count && device_is_host(); one++) {
        const double workspace = one->step.workspace_bytes - one->step.optional_bytes;
        if ((one->value_bytes + workspace / 2) * device_node_ranks() <= memory_of_node()) continue;
        fail(STEP_FAILED, "out of memory: it needs about %s a rank, and a node has %s for its %s",
             bytes_text(one->value_bytes + workspace).text, bytes_text(memory_of_node()).text,
             counted(device_node_ranks(), "rank").text);
        locate_in_step(one);
        return;
    }
}
