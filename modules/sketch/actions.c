#include "sketch/actions.h"

#include <math.h>

enum { MOST_IN_FLIGHT = 16 };

typedef struct {
    int32_t first_expiring, next_expiring; /* lists of events by their last use, plus 1 */
    int16_t holds;                         /* its later users, and movements in flight */
    bool is_begun, is_there;
} event_state;

typedef struct {
    sketch_plan *plan;
    event_state *states;
    int32_t in_flight[MOST_IN_FLIGHT];
    int flying;
    double bytes;
} scheduler;

int64_t most_held(sketch_plan *plan, const event *of)
{
    if (of->kind == JOINED_VALUE)
        return most_held(plan, event_at(plan, operands_of(plan, of)->event));
    const int64_t count = most_elements(&plan->grid, shapes_of(plan, of));
    return divide_up(count, of->is_global                ? plan->step->ranks
                            : of->kind == SCATTERED_FOLD ? plan->grid.sizes[of->axis]
                                                         : 1);
}

static double bytes_of(sketch_plan *plan, const event *of)
{
    return of->kind == EARLIER_VALUE
               ? 0
               : (double)most_held(plan, of) * (double)element_size(form_at(plan, of->form).type);
}

/* The terms of a fold, while they arrive. */
static double arriving_bytes(sketch_plan *plan, const event *of)
{
    const int64_t size = plan->grid.sizes[of->axis];
    return bytes_of(plan, of) * (double)(of->kind == SCATTERED_FOLD ? size
                                         : of->kind == TREE_FOLD    ? 1 + bit_length(size)
                                                                    : 0);
}

static void add_action(scheduler *s, action_kind kind, int32_t index, double bytes)
{
    LIST_APPEND(&s->plan->actions, action, kind, index);
    s->bytes += bytes;
    s->plan->peak_bytes = fmax(s->plan->peak_bytes, s->bytes);
}

static void let_go(scheduler *s, int32_t index)
{
    if (!--s->states[index].holds)
        add_action(s, DROP_VALUE, index, -bytes_of(s->plan, event_at(s->plan, index)));
}

static int32_t source_of(const scheduler *s, int32_t movement)
{
    return operands_of(s->plan, event_at(s->plan, movement))->event;
}

/* Those that are read by then, and the oldest if there is no room for another. */
static void end_movements(scheduler *s, int32_t position)
{
    int kept = 0;
    for (int k = 0; k < s->flying; k++) {
        const int32_t index = s->in_flight[k];
        const event *movement = event_at(s->plan, index);
        if (movement->first_use > position && (k || s->flying < MOST_IN_FLIGHT)) {
            s->in_flight[kept++] = index;
            continue;
        }
        add_action(s, END_MOVEMENT, index, -arriving_bytes(s->plan, movement));
        s->states[index].is_there = true;
        let_go(s, source_of(s, index));
    }
    s->flying = kept;
}

static void begin_movement(scheduler *s, int32_t index)
{
    const event *movement = event_at(s->plan, index);
    add_action(s, BEGIN_MOVEMENT, index,
               bytes_of(s->plan, movement) + arriving_bytes(s->plan, movement));
    s->states[index].is_begun = true;
    s->states[source_of(s, index)].holds++;
    s->in_flight[s->flying++] = index;
}

static bool is_taken(const event *of) { return of->needed != ON_NO_RANK && !of->is_inlined; }

/* Only as far as the next statement, so that few blocks are on their way at once. */
static void begin_early(scheduler *s, int32_t position)
{
    for (int32_t index = position + 1; index < s->plan->events.count && s->flying < MOST_IN_FLIGHT;
         index++) {
        event *later = event_at(s->plan, index);
        if (!is_taken(later)) continue;
        if (!is_movement(later->kind)) return;
        later->starts_early = s->states[source_of(s, index)].is_there;
        if (later->starts_early) begin_movement(s, index);
    }
}

void order_actions(sketch_plan *plan)
{
    const int32_t count = (int32_t)plan->events.count;
    SCOPED_MEMORY event_state *states = allocate_zeroed(count, sizeof *states);
    scheduler s = {plan, states};
    for (int32_t index = 0; index < count && !failed(); index++) {
        const event *now = event_at(plan, index);
        if (!is_taken(now)) continue;
        states[index].holds++;
        if (now->last_use < count) {
            states[index].next_expiring = states[now->last_use].first_expiring;
            states[now->last_use].first_expiring = index + 1;
        }
        if (!states[index].is_begun) end_movements(&s, index);
        if (!is_movement(now->kind)) {
            if (now->kind == STATEMENT_RESULT) begin_early(&s, index);
            /* A join takes its blocks over. */
            const bool takes_over = now->kind == JOINED_VALUE &&
                                    states[source_of(&s, index)].holds == 1 &&
                                    event_at(plan, source_of(&s, index))->last_use == index;
            add_action(&s, MAKE_VALUE, index, takes_over ? 0 : bytes_of(plan, now));
            s.bytes += takes_over ? bytes_of(plan, now) : 0;
            states[index].is_there = true;
        } else if (!states[index].is_begun) {
            begin_movement(&s, index);
        }
        for (int32_t next = states[index].first_expiring; next;
             next = states[next - 1].next_expiring)
            let_go(&s, next - 1);
    }
}
