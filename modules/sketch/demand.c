#include "sketch/demand.h"

static table_id union_of(rank_grid *grid, table_id first, table_id second)
{
    const grid_table a = table_at(grid, first), b = table_at(grid, second),
                     made = draft_table(grid, a.axes | b.axes);
    FOR_POINTS(point, grid, made.axes)
        *place_in_table(&made, point) = entry_at(&a, point) | entry_at(&b, point);
    return file_table(grid, made);
}

static table_id either(sketch_plan *plan, table_id a, table_id b)
{
    if (a == ON_NO_RANK || b == ON_ALL_RANKS || a == b) return b;
    if (b == ON_NO_RANK || a == ON_ALL_RANKS) return a;
    table_id found;
    ASK(found, plan, union_of(&plan->grid, a, b), ASK_UNION, a, b);
    return found;
}

static table_id at_zero_along(rank_grid *grid, unsigned axes)
{
    const grid_table made = draft_table(grid, axes);
    if (made.entries) *made.entries = true;
    return file_table(grid, made);
}

table_id holders_of(sketch_plan *plan, const event *join)
{
    const unsigned others = ((1U << MOST_AXES) - 1) & ~axes_of_cuts(join->cuts) &
                            ~(join->axis == NO_AXIS ? 0 : 1U << join->axis);
    table_id found;
    ASK(found, plan, at_zero_along(&plan->grid, others), ASK_HOLDERS, others);
    return found;
}

static table_id mark_lines(rank_grid *grid, table_id ranks, int axis)
{
    const grid_table given = table_at(grid, ranks),
                     made = draft_table(grid, given.axes & ~(1U << axis));
    FOR_POINTS(point, grid, given.axes) *place_in_table(&made, point) |= entry_at(&given, point);
    return file_table(grid, made);
}

table_id lines_through(sketch_plan *plan, table_id ranks, int axis)
{
    table_id found;
    ASK(found, plan, mark_lines(&plan->grid, ranks, axis), ASK_LINES, ranks, axis);
    return found;
}

static table_id mark_senders(rank_grid *grid, int axis, table_id positions, table_id receivers)
{
    const grid_table sources = table_at(grid, positions), wanted = table_at(grid, receivers),
                     made = draft_table(grid, sources.axes | wanted.axes | 1U << axis);
    FOR_POINTS(point, grid, made.axes)
        *place_in_table(&made, moved_to(point, axis, entry_at(&sources, point))) |=
            entry_at(&wanted, point);
    return file_table(grid, made);
}

table_id senders_for(sketch_plan *plan, const event *copy, table_id receivers)
{
    table_id found;
    ASK(found, plan, mark_senders(&plan->grid, copy->axis, copy->sources, receivers), ASK_SENDERS,
        copy->axis, copy->sources, receivers);
    return found;
}

static table_id demand_on_operands(sketch_plan *plan, const event *of)
{
    if (plan->precision == WITH_ALL_NEEDED || of->kind == SPLIT_BLOCK) return ON_ALL_RANKS;
    if (of->kind == JOINED_VALUE) return holders_of(plan, of);
    if (of->kind == COPIED_BLOCK) return senders_for(plan, of, of->needed);
    return is_movement(of->kind) ? lines_through(plan, of->needed, of->axis) : of->needed;
}

/* What is vast is computed wherever it is used, unless a loop carries it around. Anything else is
 * fused only into a single use within its own pass. */
static bool can_inline(const event *made, const event *user)
{
    if (!is_computed(user->kind) || made->is_global != user->is_global) return false;
    return made->is_vast ? made->era == user->era || made->statement < user->statement
                         : !made->has_many_users;
}

void find_demands(sketch_plan *plan)
{
    FOR_ITEMS(const int32_t, index, &plan->results) {
        event *result = event_at(plan, *index);
        result->needed = ON_ALL_RANKS;
        result->last_use = INT32_MAX;
        result->must_be_stored = true;
    }
    for (int32_t index = (int32_t)plan->events.count - 1; index >= 0 && !failed(); index--) {
        event *user = event_at(plan, index);
        if (user->needed == ON_NO_RANK) continue;
        user->is_inlined = is_computed(user->kind) && !user->must_be_stored;
        const table_id demand = demand_on_operands(plan, user);
        FOR_ALL(one, operands_of(plan, user), user->operand_count) {
            if (one->event == NO_EVENT) continue;
            event *made = event_at(plan, one->event);
            made->needed = either(plan, made->needed, demand);
            made->first_use =
                (int32_t)least(made->first_use, user->is_inlined ? user->first_use : index);
            made->last_use =
                (int32_t)greatest(made->last_use, user->is_inlined ? user->last_use : index);
            made->has_many_users |= (made->last_user != NO_EVENT && made->last_user != index) ||
                                    (user->is_inlined && user->has_many_users) ||
                                    made->era != user->era;
            made->last_user = index;
            made->must_be_stored |= !can_inline(made, user);
        }
    }
}
