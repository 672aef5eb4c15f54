#include "patterns/supersteps.h"

#include "core/kernel.h"
#include "patterns/sending.h"

static void prepare_pulls_as_setup(superstepper *of)
{
    const char *phase = timers_enter(&of->run->timers, "setup");
    prepare_pulls(of->graph, of->rules->reads_weights);
    timers_enter(&of->run->timers, phase);
}

void open_superstepper(superstepper *made, vertex_graph *graph, vertex_rules *rules, context *run)
{
    *made = (superstepper){graph, rules, run,
                           .fresh = buffer_of(graph->out->by_rows.own.count, sizeof(double))};
    for (int64_t k = 0; k < rules->message.code.inputs.count; k++)
        LIST_APPEND(&made->mapped, buffer, 0);
    if (!all_ok()) return;
    if (rules->combine == SUM)
        prepare_pulls_as_setup(made);
    else
        open_frontier(&made->frontier, graph, rules);
}

void superstepper_free(superstepper *of)
{
    frontier_free(&of->frontier);
    FREE_BUFFERS(&of->fresh, &of->sent);
    FOR_ITEMS(buffer, room, &of->mapped) buffer_free(room);
    list_free(&of->mapped);
}

/* The receiver's rank evaluates each edge, from what it has fetched of the sender. */
static const double *messages_by_edge(superstepper *of)
{
    vertex_rule *rule = &of->rules->message;
    column_map *map = map_in(of->graph);
    const int64_t inputs = rule->code.inputs.count, edges = of->graph->in->indices.count;
    SCOPED_MEMORY word **own = (word **)allocate(inputs, sizeof(word *));
    if (!all_ok()) return NULL;
    for (int64_t k = 0; k < inputs; k++) {
        own[k] = input_column(&rule->code, k)->rows;
        if (input_meaning(&rule->code, k).array)
            input_column(&rule->code, k)->rows =
                (word *)mapped_rows(map, own[k], 1, (buffer *)of->mapped.items + k);
    }
    double *sent = buffer_room(&of->sent, edges, sizeof *sent);
    apply_rule(rule, mapped_pattern(of->graph->in, map).indices,
               sparse_on_device(of->graph->in).values, edges, sent);
    for (int64_t k = 0; k < inputs; k++) input_column(&rule->code, k)->rows = own[k];
    return sent;
}

static const double *messages_by_sender(superstepper *of)
{
    double *own = on_device(&of->fresh, WRITE);
    apply_rule(&of->rules->message, NULL, NULL, of->fresh.count, own);
    return mapped_rows(map_in(of->graph), own, 1, &of->sent);
}

static const double *updated_values(superstepper *of, const int32_t *vertices, int64_t count)
{
    if (!of->has_begun || of->rules->update.is_global) refresh_rule(of->rules, &of->rules->update);
    /* An update that absorbs would only repeat what the inbox has done. */
    if (of->rules->absorbs && !vertices) return state_of(of->rules, MESSAGE_STATE, READ);
    double *fresh = on_device(&of->fresh, WRITE);
    apply_rule(&of->rules->update, vertices, NULL, count, fresh);
    return fresh;
}

static double sum_and_update(superstepper *of)
{
    const double *sent = of->rules->reads_weights ? messages_by_edge(of) : messages_by_sender(of);
    pull_sums(&of->graph->slots, sent, state_of(of->rules, MESSAGE_STATE, WRITE));
    of->messages += of->graph->edges;
    const double *fresh = updated_values(of, NULL, of->fresh.count);
    double *values = state_of(of->rules, VALUE_STATE, UPDATE);
    int64_t largest = 0;
    const int64_t own = of->fresh.count;
    FOR_EACH_REDUCING(vertex, own, reduction(max : largest)) {
        largest = greatest(largest, order_of_real(change_between(values[vertex], fresh[vertex])));
        values[vertex] = fresh[vertex];
    }
    return real_of_order(largest);
}

/* Pulling reads every vertex, and up to every edge. Slots, and any transpose for them, are made
 * only once they would have saved their cost, or when a loop is likely to repay it. */
static bool should_pull(superstepper *of, int64_t messages)
{
    enum { PULLS_A_PUSH = 4, PUSHES_TO_LAY_OUT = 8, PUSHES_TO_TURN = 24 };
    vertex_graph *graph = of->graph;
    if (graph->has_weights || messages * PULLS_A_PUSH < graph->edges + 4 * of->rules->vertices)
        return false;
    graph->dense_messages += (double)messages;
    const double pushes = graph->dense_messages / (double)graph->edges;
    if (pushes < PUSHES_TO_TURN && !has_edges_in(graph)) return false;
    if (pushes < PUSHES_TO_LAY_OUT && !graph->is_reused && graph->in == graph->out)
        prepare_pulls_in_place(graph);
    else
        prepare_pulls_as_setup(of);
    return true;
}

/* Where many messages come, it is faster to update all vertices in order than to list them. */
static double select_and_update(superstepper *of)
{
    frontier *front = &of->frontier;
    const int64_t own = count_messages(front), messages = comm_sum(own);
    const bool pulls = should_pull(of, messages),
               updates_all = pulls || 2 * messages > of->rules->vertices ||
                             (!of->has_begun && !of->rules->absorbs) || of->rules->update.is_global;
    of->messages += messages;
    if (pulls)
        pull_messages(front);
    else
        push_messages(front, own, !updates_all);
    read_inbox(front, updates_all);
    return take_changes(front,
                        updated_values(of, updates_all ? NULL : front->inbox.listed,
                                       updates_all ? of->fresh.count : front->listed_count),
                        updates_all);
}

double take_superstep(superstepper *of)
{
    if (!of->has_begun || of->rules->message.is_global)
        refresh_rule(of->rules, &of->rules->message);
    const double change = of->rules->combine == SUM ? sum_and_update(of) : select_and_update(of);
    of->has_begun = true;
    return comm_max_real(change);
}
