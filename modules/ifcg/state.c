/* A solve between two windows is x and p; the other vectors and the scalars follow from those. All
 * of it is in global order, so that any number of ranks can take it up. */
#include "ifcg/state.h"

#include "data/record.h"
#include "ifcg/residual.h"

#include <string.h>

void save_solver(solver *s, const ifcg_report *report)
{
    SCOPED(record) state = {0};
    const recurrence *c = scalars_on_host(s);
    const int64_t n = s->a->source->rows, rows = s->a->rows;
    set_integer(&state.scalars, "iteration", c->iteration);
    set_boolean(&state.scalars, "watches_scaled", s->watches_scaled);
    set_attribute(&state.scalars, "history", ATTRIBUTE_REAL, c->iteration, report->history.items);
    dense *x = record_add(&state, "x", FLOAT64, shape_of(1, &n));
    dense *p = record_add(&state, "p", FLOAT64, shape_of(1, &n));
    if (!all_ok()) return;

    const double *direction = s->v.p;
    double *saved_p = on_device(&p->data, WRITE);
    add_gain(s, on_device(&x->data, WRITE), false);
    FOR_EACH(i, rows) saved_p[i] = direction[i];
    if (all_ok() && s->run->save_state) s->run->save_state(s->run, &state);
}

bool restore_solver(solver *s, ifcg_report *report)
{
    record *state = s->run->restored_state;
    const int64_t *iteration = find_attribute(&state->scalars, "iteration", ATTRIBUTE_INTEGER);
    const double *history = find_attribute(&state->scalars, "history", ATTRIBUTE_REAL);
    dense *x = record_array(state, "x"), *p = record_array(state, "p");
    const int64_t rows = s->a->rows;
    if (!iteration || !history || !x || !p || x->data.count != rows || p->data.count != rows)
        return fail(BAD_INPUT, "the saved state is not that of this solve");

    const double *saved_x = on_device(&x->data, READ), *saved_p = on_device(&p->data, READ);
    double *solution = s->x, *direction = s->v.p;
    FOR_EACH(i, rows) {
        solution[i] = saved_x[i];
        direction[i] = saved_p[i];
    }
    double *estimates = list_extend(&report->history, *iteration, sizeof *estimates);
    if (estimates) memcpy(estimates, history, *iteration * sizeof *estimates);
    const bool *watches = find_attribute(&state->scalars, "watches_scaled", ATTRIBUTE_BOOLEAN);
    s->watches_scaled = watches && *watches;
    recurrence *c = scalars_on_host(s);
    c->iteration = report->iterations = report->resumed_from = *iteration;
    c->limit = greatest(c->limit, c->iteration);
    /* p is conjugate only under the preconditioner that made it. */
    return !preconditioner_method_of(s->settings->preconditioner.kind)->depends_on_ranks;
}
