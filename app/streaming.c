#include "streaming.h"

#include "core/device.h"
#include "estimate.h"
#include "ranks/log.h"
#include "step_reader.h"

static bool takes_value_of(const planned_step *user, const planned_step *source)
{
    FOR_ALL(key, user->readings, user->step.key_count)
        if (key->source == source) return true;
    return false;
}

/* What a user makes of the value may be as large again. */
static bool is_too_large(const scope *top, const planned_step *source)
{
    const double own = dense_share_bytes(&source->step.values[0]->dense, top->ranks);
    for (const planned_step *one = source; one <= top->steps + source->uses[0].last_use; one++)
        if ((one->value_bytes + own + one->step.workspace_bytes - one->step.optional_bytes) *
                device_node_ranks() >
            memory_of_node())
            return true;
    return false;
}

void choose_streams(scope *top)
{
    const bool was_hushed = log_hush(true);
    FOR_ALL(one, top->steps, top->step_count) {
        if (failed() || !one->step.can_stream || one->save || one->uses[0].is_needed_whole ||
            !is_too_large(top, one))
            continue;
        one->step.should_stream = true;
        plan_step(one);
        for (planned_step *user = one + 1; user <= top->steps + one->uses[0].last_use; user++)
            if (takes_value_of(user, one)) plan_step(user);
        estimate_memory(top);
    }
    log_hush(was_hushed);
}
