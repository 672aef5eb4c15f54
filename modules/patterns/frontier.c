#include "patterns/frontier.h"

#include "core/kernel.h"
#include "core/scan.h"
#include "ranks/delivery.h"

#include <math.h>

/* An inbox that holds this is in no list. */
#define UNTOUCHED INT64_MAX

enum { SENDERS_COUNTER, TOUCHED_COUNTER, GHOSTS_COUNTER, CHANGE_COUNTER, COUNTERS };
enum { TILE_ITEMS = 4 * TILE_LANES };

/* What a tile adds to a list, with one atomic. */
typedef struct {
    int32_t items[TILE_ITEMS];
    uint32_t count;
    int64_t first;
} tile_list;

TILE_FUNCTION void append_tile(tile_list *found, int32_t *list, int64_t *counter)
{
    FOR_COLLIDING_LANES(once, 1)
        found->first =
            found->count ? __atomic_fetch_add(counter, found->count, __ATOMIC_RELAXED) : 0;
    FOR_LANES(k, found->count) list[found->first + k] = found->items[k];
}

/* Returns what was there. */
static inline int64_t keep_least(int64_t *place, int64_t rank)
{
    int64_t before = __atomic_load_n(place, __ATOMIC_RELAXED);
    while (rank < before && !__atomic_compare_exchange_n(place, &before, rank, false,
                                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    return before;
}

static int64_t *counters_from(frontier *of, const int64_t start[COUNTERS])
{
    int64_t *counters = on_device(&of->counters, WRITE);
    copy_to_device(counters, start, COUNTERS * sizeof *counters);
    return counters;
}

static void read_counters(frontier *of, int64_t found[COUNTERS])
{
    copy_to_host(found, on_device(&of->counters, READ), COUNTERS * sizeof *found);
}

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
    *made = (frontier){graph, rules, mapped_pattern(graph->out, &graph->out_map),
                       rules->combine == GREATEST ? -1 : 1};
    const int64_t own = made->out.rows, places = made->out.columns;
    if (rules->reads_weights) made->out.values = sparse_on_device(graph->out).values;
    if (comm_size() > 1 && !graph->vertices_at_places.size && all_ok())
        list_vertices_at_places(graph);
    made->senders = buffer_of(own, sizeof(int32_t));
    made->sent = buffer_of(own, sizeof(double));
    made->edge_starts = buffer_of(own + 1, sizeof(int64_t));
    made->touched = buffer_of(own + places, sizeof(int32_t));
    made->counters = buffer_of(COUNTERS, sizeof(int64_t));
    int64_t *inbox = buffer_room(&made->inbox, places, sizeof *inbox);
    FOR_EACH(place, places) inbox[place] = UNTOUCHED;
}

void frontier_free(frontier *of)
{
    FREE_BUFFERS(&of->senders, &of->sent, &of->edge_starts, &of->inbox, &of->touched, &of->counters,
                 &of->targets, &of->sources, &of->weights, &of->messages);
}

void set_frontier(frontier *of, const double *flags)
{
    const int64_t own = of->out.rows;
    int32_t *senders = on_device(&of->senders, WRITE);
    int64_t *ends = on_device(&of->edge_starts, WRITE);
    FOR_EACH(i, own + 1) ends[i] = i && (!flags || flags[i - 1]);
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

int64_t count_messages(frontier *of)
{
    const int32_t *senders = on_device(&of->senders, READ);
    const int64_t *starts = of->out.starts, count = of->sender_count;
    double *sent = of->rules->reads_weights ? NULL : on_device(&of->sent, WRITE);
    if (sent) apply_rule(&of->rules->message, senders, NULL, count, sent);
    const double none = of->sign * INFINITY;
    int64_t *lengths = on_device(&of->edge_starts, WRITE), total = 0;
    FOR_EACH_REDUCING(k, count + 1, reduction(+ : total)) {
        lengths[k] = !k || (sent && sent[k - 1] == none)
                         ? 0
                         : starts[senders[k - 1] + 1] - starts[senders[k - 1]];
        total += lengths[k];
    }
    return total;
}

typedef struct {
    int32_t *targets, *sources;
    double *weights, *messages;
} edge_block;

/* A lane takes a run of the frontier's edges, so a hub is shared like any other. */
static void list_edges(frontier *of, range edges, edge_block to)
{
    const int32_t *senders = on_device(&of->senders, READ);
    const int64_t *starts = on_device(&of->edge_starts, READ), count = of->sender_count,
                  run = device_is_host() ? 4096 : 8, each = device_is_host() ? 1 : TILE_LANES,
                  runs = divide_up(edges.count, run);
    const double *sent = of->rules->reads_weights ? NULL : on_device(&of->sent, READ);
    const sparse_view out = of->out;
    FOR_TILES(tile, divide_up(runs, each))
        FOR_COLLIDING_LANES(lane, least(runs - tile * each, each)) {
            int64_t i = (tile * each + lane) * run;
            const int64_t end = least(i + run, edges.count);
            for (int64_t k = row_of_entry(starts, count, edges.first + i); i < end; k++) {
                const int32_t sender = senders[k];
                const int64_t shift = out.starts[sender] - starts[k] + edges.first,
                              last = least(starts[k + 1] - edges.first, end);
                for (; i < last; i++) {
                    to.targets[i] = out.indices[i + shift];
                    if (sent)
                        to.messages[i] = sent[k];
                    else
                        to.sources[i] = sender, to.weights[i] = out.values[i + shift];
                }
            }
        }
}

static void deliver_block(frontier *of, const int32_t *targets, const double *messages,
                          int64_t count)
{
    int64_t *inbox = on_device(&of->inbox, UPDATE), *counters = on_device(&of->counters, UPDATE);
    int32_t *touched = on_device(&of->touched, UPDATE);
    const int64_t before = of->graph->out_map.before, own = of->out.rows;
    const double sign = of->sign;
    FOR_TILES(tile, divide_up(count, TILE_ITEMS)) {
        tile_list found;
        FOR_COLLIDING_LANES(once, 1) found.count = 0;
        FOR_COLLIDING_LANES(lane, least(count - tile * TILE_ITEMS, TILE_ITEMS)) {
            const int64_t place = targets[tile * TILE_ITEMS + lane],
                          rank = rank_of_message(messages[tile * TILE_ITEMS + lane], sign);
            if (rank == NO_MESSAGE || keep_least(&inbox[place], rank) != UNTOUCHED) continue;
            if (place >= before && place < before + own)
                found.items[lane_add(&found.count, 1)] = (int32_t)(place - before);
            else
                touched[own + __atomic_fetch_add(&counters[GHOSTS_COUNTER], 1, __ATOMIC_RELAXED)] =
                    (int32_t)place;
        }
        append_tile(&found, touched, &counters[TOUCHED_COUNTER]);
    }
}

typedef struct {
    int64_t vertex;
    double message;
} ghost_message;

/* A ghost's messages have been combined here, and cross as one. */
static void deliver_to_ranks(frontier *of)
{
    int64_t counters[COUNTERS] = {0}, *inbox = on_device(&of->inbox, UPDATE), count = 0;
    read_counters(of, counters);
    const int32_t *touched = on_device(&of->touched, READ);
    const int64_t *vertices = on_device(&of->graph->vertices_at_places, READ), own = of->out.rows;
    const double sign = of->sign;
    SCOPED(buffer) outgoing = buffer_of(counters[GHOSTS_COUNTER], sizeof(ghost_message));
    ghost_message *sent = on_device(&outgoing, WRITE);
    const int64_t ghosts = outgoing.count;
    FOR_EACH(k, ghosts) {
        const int64_t place = touched[own + k];
        sent[k] = (ghost_message){vertices[place], message_of_rank(inbox[place], sign)};
        inbox[place] = UNTOUCHED;
    }
    const partition *owners = &of->graph->out->by_columns;
    void *received =
        deliver_to_owners(on_host(&outgoing, READ), outgoing.count, sizeof *sent, owners, &count);
    SCOPED(buffer) incoming = buffer_adopt((void *)&received, count, sizeof *sent);
    const ghost_message *arrived = on_device(&incoming, READ);
    int32_t *targets = buffer_room(&of->targets, count, sizeof *targets);
    double *messages = buffer_room(&of->messages, count, sizeof *messages);
    const int64_t shift = of->graph->out_map.before - owners->own.first;
    FOR_EACH(k, count)
        targets[k] = (int32_t)(arrived[k].vertex + shift), messages[k] = arrived[k].message;
    deliver_block(of, targets, messages, count);
}

/* The touched list starts with those that the last superstep left in it. */
void push_messages(frontier *of, int64_t count, bool reaches_all)
{
    enum { CORE_EDGES = 1 << 14, GPU_EDGES = 1 << 23 };
    const int64_t each = least(device_is_host() ? (int64_t)CORE_EDGES * device_width() : GPU_EDGES,
                               greatest(count, 1)),
                  per_edge = of->rules->reads_weights ? each : 0, whole = of->edge_starts.count;
    of->edge_starts.count = of->sender_count + 1;
    running_totals(&of->edge_starts);
    of->edge_starts.count = whole;
    counters_from(of, (int64_t[COUNTERS]){[TOUCHED_COUNTER] = of->touched_count});
    const edge_block block = {buffer_room(&of->targets, each, sizeof(int32_t)),
                              buffer_room(&of->sources, per_edge, sizeof(int32_t)),
                              buffer_room(&of->weights, per_edge, sizeof(double)),
                              buffer_room(&of->messages, each, sizeof(double))};
    for (int64_t first = 0; first < count && !failed(); first += each) {
        const range edges = {first, least(each, count - first)};
        list_edges(of, edges, block);
        if (per_edge)
            apply_rule(&of->rules->message, block.sources, block.weights, edges.count,
                       block.messages);
        deliver_block(of, block.targets, block.messages, edges.count);
    }
    if (comm_size() > 1) deliver_to_ranks(of);
    int64_t counters[COUNTERS] = {0};
    read_counters(of, counters);
    of->touched_count = counters[TOUCHED_COUNTER];

    const int32_t *touched = reaches_all ? NULL : on_device(&of->touched, READ);
    const int64_t *inbox = on_device(&of->inbox, READ), before = of->graph->out_map.before;
    double *messages = state_of(of->rules, MESSAGE_STATE, UPDATE);
    const double sign = of->sign;
    const int64_t reached = reaches_all ? of->out.rows : of->touched_count;
    FOR_EACH(k, reached) {
        const int64_t vertex = touched ? touched[k] : k;
        messages[vertex] = message_of_rank(least(inbox[before + vertex], NO_MESSAGE), sign);
    }
}

void pull_messages(frontier *of)
{
    const int32_t *senders = on_device(&of->senders, READ);
    const double *sent = on_device(&of->sent, READ), sign = of->sign;
    int64_t *ranks = buffer_room(&of->weights, of->out.rows, sizeof *ranks), best = NO_MESSAGE;
    const int64_t own = of->out.rows;
    FOR_EACH(vertex, own) ranks[vertex] = NO_MESSAGE;
    const int64_t count = of->sender_count;
    FOR_EACH_REDUCING(k, count, reduction(min : best)) {
        ranks[senders[k]] = rank_of_message(sent[k], sign);
        best = least(best, ranks[senders[k]]);
    }
    const int64_t *at_places = mapped_rows(map_in(of->graph), ranks, 1, &of->messages);
    pull_least(&of->graph->slots, at_places, comm_min(best),
               of->rules->absorbs ? state_of(of->rules, VALUE_STATE, READ) : NULL, sign,
               state_of(of->rules, MESSAGE_STATE, WRITE));
}

/* Unless the update absorbs, it must run again wherever a value has changed or a message has come.
 */
double take_changes(frontier *of, const double *fresh, bool are_of_all)
{
    const int64_t count = are_of_all ? of->out.rows : of->touched_count,
                  before = of->graph->out_map.before, absorbs = of->rules->absorbs;
    int32_t *touched = on_device(&of->touched, UPDATE), *senders = on_device(&of->senders, WRITE);
    int32_t *pending = absorbs ? NULL : buffer_room(&of->targets, count, sizeof *pending);
    const int32_t *listed = are_of_all ? NULL : touched;
    int64_t *inbox = on_device(&of->inbox, UPDATE),
            *counters = counters_from(of, (int64_t[COUNTERS]){0});
    double *values = state_of(of->rules, VALUE_STATE, UPDATE);
    const double *messages = state_of(of->rules, MESSAGE_STATE, READ), none = of->sign * INFINITY;
    FOR_TILES(tile, divide_up(count, TILE_ITEMS)) {
        tile_list changed, again;
        int64_t largest;
        FOR_COLLIDING_LANES(once, 1) changed.count = again.count = 0, largest = 0;
        FOR_COLLIDING_LANES(lane, least(count - tile * TILE_ITEMS, TILE_ITEMS)) {
            const int64_t k = tile * TILE_ITEMS + lane, vertex = listed ? listed[k] : k;
            const double change = change_between(values[vertex], fresh[k]);
            const bool stays = !absorbs && (change > 0 || messages[vertex] != none);
            values[vertex] = fresh[k];
            inbox[before + vertex] = stays ? NO_MESSAGE : UNTOUCHED;
            if (stays) again.items[lane_add(&again.count, 1)] = (int32_t)vertex;
            if (change > 0) changed.items[lane_add(&changed.count, 1)] = (int32_t)vertex;
            keep_least(&largest, -order_of_real(change));
        }
        append_tile(&changed, senders, &counters[SENDERS_COUNTER]);
        append_tile(&again, pending, &counters[TOUCHED_COUNTER]);
        FOR_COLLIDING_LANES(once, 1) keep_least(&counters[CHANGE_COUNTER], largest);
    }
    int64_t found[COUNTERS] = {0};
    read_counters(of, found);
    of->sender_count = found[SENDERS_COUNTER];
    of->touched_count = found[TOUCHED_COUNTER];
    const int64_t staying = of->touched_count;
    FOR_EACH(k, staying) touched[k] = pending[k];
    return real_of_order(-found[CHANGE_COUNTER]);
}
