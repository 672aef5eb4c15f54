#include "krylov/system.h"

static void drop_preconditioner(krylov_system *of)
{
    preconditioner_free(&of->m);
    of->is_preconditioned = false;
}

static void drop_scaled(krylov_system *of)
{
    drop_preconditioner(of);
    scaled_matrix_free(&of->a);
    of->is_scaled = false;
}

void krylov_system_free(krylov_system *of)
{
    drop_scaled(of);
    renumbering_free(&of->order);
    of->is_numbered = false;
}

const double *in_solver_order(krylov_system *of, const double *rows, int64_t width, buffer *room)
{
    if (!of->order.is_active) return rows;
    *room = move_rows(&of->order.there, rows, width);
    return on_device(room, READ);
}

static scaling_options scaling_for(const system_settings *settings)
{
    return (scaling_options){
        .unit_diagonal =
            preconditioner_method_of(settings->preconditioner.kind)->wants_unit_diagonal,
        .takes_any = settings->takes_any,
        .has_fixed_rows = settings->has_fixed_rows,
        .most_vectors = least(settings->columns, MOST_COLUMNS)};
}

static void drop_what_differs(krylov_system *of, const system_settings *wanted)
{
    const system_settings *had = &of->settings;
    const scaling_options before = of->a.options, now = scaling_for(wanted);
    if (had->reorder != wanted->reorder ||
        had->preconditioner.near_null.node_rows != wanted->preconditioner.near_null.node_rows)
        krylov_system_free(of);
    if (before.unit_diagonal != now.unit_diagonal || before.takes_any != now.takes_any ||
        before.most_vectors != now.most_vectors)
        drop_scaled(of);
    if (!preconditioner_settings_equal(had->preconditioner, wanted->preconditioner))
        drop_preconditioner(of);
    of->settings = *wanted;
}

bool scale_system(krylov_system *of, const system_settings *settings, timers *clock)
{
    drop_what_differs(of, settings);
    if (!of->is_numbered) {
        timers_enter(clock, "reorder");
        of->is_numbered = renumbering_build(&of->order, of->given, settings->reorder,
                                            settings->preconditioner.near_null.node_rows);
    }
    timers_enter(clock, "setup");
    if (of->is_scaled || failed()) return !failed();
    of->is_scaled = scaled_matrix_build(&of->a, of->order.is_active ? &of->order.matrix : of->given,
                                        scaling_for(settings));

    /* A fault must be named in the user's numbering. */
    if (of->order.is_reordered &&
        (failed_with(BAD_INPUT) || (of->is_scaled && !is_stored(&of->a)))) {
        take_failure();
        krylov_system_free(of);
        of->is_scaled = scaled_matrix_build(&of->a, of->given, scaling_for(settings));
    }
    return of->is_scaled;
}

bool prepare_system(krylov_system *of, const system_settings *settings, timers *clock)
{
    if (!scale_system(of, settings, clock)) return false;
    if (of->is_preconditioned || !is_stored(&of->a)) return true;
    timers_enter(clock, "preconditioner");
    SCOPED(buffer) room = {0};
    preconditioner_settings own = settings->preconditioner;
    if (own.kind == AMG && own.near_null.vectors)
        own.near_null.vectors =
            in_solver_order(of, own.near_null.vectors, own.near_null.count, &room);
    if (all_ok()) preconditioner_build(&of->m, &of->a, &own);
    timers_enter(clock, "setup");
    return of->is_preconditioned = all_ok();
}
