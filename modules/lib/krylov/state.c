/* A solve between two windows is x and p; the other vectors and the scalars follow from those. All
 * of it is in the user's order, so that any number of ranks can take it up. */
#include "krylov/state.h"

#include "krylov/residual.h"
#include "sparse/operands.h"

void merge_history(list *worst, const list *other)
{
    const double *estimates = other->items;
    for (int64_t i = 0; i < other->count && !failed(); i++) {
        if (i == worst->count)
            LIST_APPEND(worst, double, estimates[i]);
        else
            ((double *)worst->items)[i] = fmax(((double *)worst->items)[i], estimates[i]);
    }
}

static void add_rows(record *state, const char *name, whole_solve *all, buffer *rows)
{
    renumbering *order = &all->system->order;
    SCOPED(buffer) moved = order->is_active && all_ok()
                               ? move_rows(&order->back, on_device(rows, READ), all->sides.columns)
                               : (buffer){0};
    record_add_parts(state, name, FLOAT64, order->is_active ? &moved : rows);
}

void save_solve(whole_solve *all, solver_batch *batch, int64_t first)
{
    const int64_t rows = all->system->a.rows, columns = all->sides.columns;
    SCOPED(buffer) x = buffer_of(rows * columns, sizeof(double));
    SCOPED(buffer) p = buffer_zeroed(rows * columns, sizeof(double));
    SCOPED(list) history = {0};
    double *saved_x = on_device(&x, WRITE), *saved_p = on_device(&p, UPDATE);
    const double *others = all->sides.x;
    merge_history(&history, &all->history);
    if (!all_ok()) return;
    FOR_EACH(i, rows * columns) saved_x[i] = others[i];
    for (int64_t j = 0, column = first; j < batch->count; j++, column++) {
        solver *s = &batch->columns[j];
        const double *direction = s->v.p;
        add_gain(s, saved_x + column, columns, false);
        FOR_EACH(i, rows) saved_p[i * columns + column] = direction[i];
        all->iterations[column] = s->report.iterations;
        all->watches[column] = s->watches_scaled;
        merge_history(&history, &s->report.history);
    }

    SCOPED(record) state = {0};
    const int64_t length = columns == 1 ? SCALAR : columns;
    set_attribute(&state.scalars, "iteration", ATTRIBUTE_INTEGER, length, all->iterations);
    set_attribute(&state.scalars, "watches_scaled", ATTRIBUTE_BOOLEAN, length, all->watches);
    set_attribute(&state.scalars, "history", ATTRIBUTE_REAL, history.count, history.items);
    set_integer(&state.scalars, "attempt", all->settings->attempt);
    add_rows(&state, "x", all, &x);
    add_rows(&state, "p", all, &p);
    if (all_ok() && all->run->save_state) all->run->save_state(all->run, &state);
}

static void take_rows(whole_solve *all, dense *saved, double *to)
{
    const int64_t columns = all->sides.columns, count = all->system->a.rows * columns;
    SCOPED(buffer) flat = {0};
    SCOPED(buffer) whole = {0};
    SCOPED(buffer) moved = {0};
    const double *rows =
        whole_rows(dense_flat_reals(saved, &flat), all->system->given->rows, columns, &whole);
    if (all_ok()) rows = in_solver_order(all->system, rows, columns, &moved);
    FOR_EACH(i, count) to[i] = rows[i];
}

bool restore_solve(whole_solve *all)
{
    record *state = all->run->restored_state;
    const int64_t columns = all->sides.columns, total = all->system->given->rows * columns;
    const int64_t *iterations = find_list(&state->scalars, "iteration", ATTRIBUTE_INTEGER, columns);
    const bool *watches = find_list(&state->scalars, "watches_scaled", ATTRIBUTE_BOOLEAN, columns);
    const attribute *history = attribute_named(&state->scalars, "history");
    dense *x = record_array(state, "x"), *p = record_array(state, "p");
    bool fits = iterations && history && history->type == ATTRIBUTE_REAL && x && p &&
                shape_count(x->shape) == total && shape_count(p->shape) == total;
    const int64_t estimates = !fits ? 0 : history->length == SCALAR ? 1 : history->length;
    for (int64_t j = 0; fits && j < columns; j++) {
        all->iterations[j] = iterations[j];
        all->watches[j] = watches && watches[j];
        fits = iterations[j] >= 0 && iterations[j] <= estimates;
    }
    if (!fits) return fail(BAD_INPUT, "the saved state is not that of this solve");
    merge_history(&all->history, &(list){history->data, estimates});
    take_rows(all, x, all->sides.x);
    take_rows(all, p, buffer_room(&all->directions, all->system->a.rows * columns, sizeof(double)));
    return all_ok();
}

int64_t restored_attempt(const context *run)
{
    const int64_t *attempt = run->restored_state ? find_attribute(&run->restored_state->scalars,
                                                                  "attempt", ATTRIBUTE_INTEGER)
                                                 : NULL;
    return attempt ? *attempt : 0;
}
