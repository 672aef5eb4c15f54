#include "patterns/frontier.h"

#include "core/kernel.h"
#include "core/scan.h"
#include "core/short_sort.h"
#include "formula/elementary.h"

static void list_vertices_at_places(vertex_graph *graph)
{
    const range own = graph->out->by_columns.own;
    SCOPED(buffer) numbers = buffer_of(own.count, sizeof(int64_t));
    int64_t *vertices = on_device(&numbers, WRITE);
    FOR_EACH(i, own.count) vertices[i] = own.first + i;
    mapped_rows(&graph->out_map, vertices, 1, &graph->vertices_at_places);
}

void open_frontier(frontier *made, vertex_graph *graph, vertex_rules *rules)
{
    *made = (frontier){graph, rules, mapped_pattern(graph->out, &graph->out_map)};
    const int64_t own = made->out.rows, places = made->out.columns;
    if (graph->has_weights) made->out.values = sparse_on_device(graph->out).values;
    if (comm_size() > 1 && !graph->vertices_at_places.size && all_ok())
        list_vertices_at_places(graph);
    made->senders = buffer_of(own, sizeof(int32_t));
    made->sent = buffer_of(own, sizeof(double));
    made->edge_starts = buffer_of(own + 1, sizeof(int64_t));
    made->inbox = (inbox){buffer_room(&made->priorities, places, sizeof(int64_t)),
                          buffer_room(&made->is_listed, places, sizeof(int32_t)),
                          buffer_room(&made->listed, places, sizeof(int32_t)),
                          buffer_room(&made->counts, INBOX_LISTS, sizeof(int64_t)),
                          graph->out_map.before,
                          own,
                          .sign = rules->combine == GREATEST ? -1 : 1};
}

void frontier_free(frontier *of)
{
    FREE_BUFFERS(&of->senders, &of->sent, &of->edge_starts, &of->priorities, &of->is_listed,
                 &of->listed, &of->counts, &of->targets, &of->sources, &of->weights, &of->messages,
                 &of->offered, &of->changes, &of->tallies, &of->pending, &of->spare);
}

void set_frontier(frontier *of, const double *flags)
{
    const inbox box = of->inbox;
    const int64_t places = of->out.columns, own = box.own, absorbing = of->rules->absorbs ? own : 0;
    const double *values = state_of(of->rules, VALUE_STATE, READ);
    FOR_EACH(place, places) box.priorities[place] = NO_MESSAGE, box.is_listed[place] = 0;
    FOR_EACH(i, absorbing) box.priorities[box.before + i] = priority_of(values[i], box.sign);
    int32_t *senders = on_device(&of->senders, WRITE);
    if (!flags) {
        FOR_EACH(i, own) senders[i] = (int32_t)i;
        of->sender_count = own;
        return;
    }
    int64_t *ends = on_device(&of->edge_starts, WRITE);
    FOR_EACH(i, own + 1) ends[i] = i && flags[i - 1];
    of->sender_count = running_totals(&of->edge_starts);
    FOR_EACH(i, own)
        if (ends[i + 1] > ends[i]) senders[ends[i]] = (int32_t)i;
}

void flag_frontier(frontier *of, double *flags)
{
    const int32_t *senders = on_device(&of->senders, READ);
    const int64_t own = of->out.rows;
    FOR_EACH(i, own) flags[i] = 0;
    const int64_t count = of->sender_count;
    FOR_EACH(k, count) flags[senders[k]] = 1;
}

void read_inbox(frontier *of, bool are_of_all)
{
    const inbox box = of->inbox;
    double *messages = state_of(of->rules, MESSAGE_STATE, UPDATE);
    const int64_t all = are_of_all ? box.own : 0, listed = are_of_all ? 0 : of->listed_count;
    FOR_EACH(i, all) messages[i] = message_of_priority(box.priorities[box.before + i], box.sign);
    FOR_EACH(k, listed)
        messages[box.listed[k]] =
            message_of_priority(box.priorities[box.before + box.listed[k]], box.sign);
}

typedef struct {
    inbox inbox;
    const double *fresh;
    double *values, *changes;
    int64_t *counts;
} change_job;

/* One scan will count both those that have changed and, in the upper half, those that stay listed.
 * Unless the update absorbs, it must run again wherever a value has changed or a message has come.
 */
ELEMENTARY void take_change(change_job job, int64_t k, int64_t vertex, bool absorbs)
{
    const int64_t place = job.inbox.before + vertex;
    const double change = change_between(job.values[vertex], job.fresh[k]);
    const int64_t has_changed = change > 0,
                  stays = absorbs ? 0 : has_changed | (job.inbox.priorities[place] != NO_MESSAGE);
    job.values[vertex] = job.fresh[k];
    if (!absorbs) job.inbox.priorities[place] = NO_MESSAGE;
    job.inbox.is_listed[place] = (int32_t)stays;
    job.changes[k] = change;
    job.counts[k] = pair_of(stays, has_changed);
}

/* What is left out goes to a spare place, since a branch could not be foreseen. */
static void list_changes(frontier *of, const int32_t *listed, int64_t count)
{
    const int64_t totals = first_running_totals(&of->tallies, count),
                  *ends = on_device(&of->tallies, READ), staying = index_of_pair(totals);
    of->sender_count = source_of_pair(totals);
    of->listed_count = staying;
    int32_t *senders = on_device(&of->senders, WRITE), *kept = of->inbox.listed,
            *spare = buffer_room(&of->spare, count, sizeof *spare),
            *pending = buffer_room(&of->pending, staying, sizeof *pending);
    FOR_EACH(k, totals ? count : 0) {
        const int64_t before = k ? ends[k - 1] : 0, added = ends[k] - before;
        const int32_t vertex = listed ? listed[k] : (int32_t)k;
        *(added & 1 ? senders + source_of_pair(before) : spare + k) = vertex;
        if (staying && index_of_pair(added)) pending[index_of_pair(before)] = vertex;
    }
    FOR_EACH(k, staying) kept[k] = pending[k];
}

double take_changes(frontier *of, const double *fresh, bool are_of_all)
{
    const change_job job = {of->inbox, fresh, state_of(of->rules, VALUE_STATE, UPDATE),
                            buffer_room(&of->changes, of->inbox.own, sizeof(double)),
                            buffer_room(&of->tallies, of->inbox.own, sizeof(int64_t))};
    const int64_t count = are_of_all ? job.inbox.own : of->listed_count,
                  absorbs = of->rules->absorbs;
    const int32_t *listed = are_of_all ? NULL : job.inbox.listed;
    if (are_of_all && absorbs)
        FOR_EACH(k, count) take_change(job, k, k, true);
    else
        FOR_EACH(k, count) take_change(job, k, listed ? listed[k] : k, absorbs);
    const int64_t *change_bits = (const int64_t *)job.changes;
    int64_t largest = 0;
    FOR_EACH_REDUCING(k, count, reduction(max : largest))
        largest = greatest(largest, change_bits[k]);
    list_changes(of, listed, count);
    return double_of_bits(largest);
}
