/* FuseME's plan generator, second half: a group is cut wherever its parts cost less. */
#include "fusion/schedule.h"

#include "formula/costs.h"
#include "fusion/groups.h"
#include "fusion/rounds.h"
#include "fusion/unfused.h"

#include <math.h>
#include <string.h>

/* Storing takes memory, so it must save this much of the time. */
static const double WORTHWHILE = 0.9;

static double cost_with(node *root, bool *is_stored, fusion_settings settings)
{
    SCOPED(fused_operator) tried = {0};
    return fused_operator_of(&tried, root, is_stored, settings) ? tried.cost : INFINITY;
}

/* Marks the first nested node that is better stored, and returns it. */
static node *find_cut(const fused_operator *of, const stage *within, const grouping *groups)
{
    FOR_ALL(one, within->sources, within->source_count) {
        node *x = one->node;
        if (!one->nested) continue;
        if (!groups->is_vast[x->id] && !groups->is_stored[x->id] && x->kind != VIEW) {
            groups->is_stored[x->id] = true;
            const double apart = cost_with(x, groups->is_stored, of->settings) +
                                 cost_with(of->root->node, groups->is_stored, of->settings);
            if (apart < WORTHWHILE * of->cost) return x;
            groups->is_stored[x->id] = false;
        }
        node *deeper = find_cut(of, one->nested, groups);
        if (deeper) return deeper;
    }
    return NULL;
}

static void add_input(task *to, node *x)
{
    for (int64_t i = 0; x && i < to->inputs.count; i++)
        if (((node **)to->inputs.items)[i] == x) return;
    if (x) LIST_APPEND(&to->inputs, node *, x);
}

static void plan_fused(task *made, const grouping *groups, fusion_settings settings)
{
    node *x = made->node;
    fused_operator *op = &made->fused;
    bool ends_reduction = false;
    for (node *cut; fused_operator_of(op, x, groups->is_stored, settings) &&
                    (cut = find_cut(op, op->root, groups));) {
        ends_reduction |= cut->kind == REDUCTION;
        fused_operator_free(op);
    }
    if (failed()) return;
    for (int64_t i = 0; i < op->leaves.count; i++)
        add_input(made, ((leaf *)op->leaves.items)[i].node);
    add_input(made, (x->kind == REDUCTION ? x->inputs[0] : x)->pattern);
    const bool only_maps = op->stage_count == 1 && op->root->kind == MAP_STAGE;
    made->is_part =
        only_maps && (groups->is_hoisted[x->id] || ends_reduction || op->root->program.cost <= 1);
    if (settings.memory_limit && op->working_bytes > (double)settings.memory_limit)
        fail(BAD_INPUT, "no plan fits a memory_limit of %s; one operator needs about %s",
             bytes_text((double)settings.memory_limit).text, bytes_text(op->working_bytes).text);
}

static bool passes_data_on(const task *of)
{
    return !of->fused.root &&
           (of->node->kind == VIEW || of->node->kind == RESHAPED || of->node->kind == WITH_ENTRIES);
}

static double node_bytes(const node *x, int ranks)
{
    if (x->kind == INPUT || x->kind == ENTRIES) return 0;
    return (x->is_sparse ? 12 * x->entries + 8 * (double)x->shape.sizes[0]
                         : node_count(x) * (double)element_size(x->type)) /
           ranks;
}

static void estimate_temporaries(schedule *of, int ranks)
{
    SCOPED_MEMORY int *users = duplicate(of->users, of->node_count, sizeof *users);
    SCOPED_MEMORY double *held = allocate_zeroed(of->node_count, sizeof *held);
    double live = 0;
    if (failed()) return;
    FOR_ITEMS(const task, one, &of->tasks) {
        live += held[one->node->id] = one->is_result ? 0 : node_bytes(one->node, ranks);
        of->temporary_bytes = fmax(of->temporary_bytes, live + one->fused.working_bytes);
        for (int64_t i = 0; i < one->inputs.count; i++) {
            const int id = ((node **)one->inputs.items)[i]->id;
            if (!--users[id]) live -= held[id];
        }
    }
}

/* The steps of one written operation, such as a variance, count as one operator. */
static int count_operators(const schedule *of)
{
    int count = 0, last = -1;
    FOR_ITEMS(const task, one, &of->tasks) {
        if (one->is_part) continue;
        count += one->node->operation != last;
        last = one->node->operation;
    }
    return (int)greatest(count, 1);
}

bool schedule_of(schedule *made, const node_graph *of, node *const *wanted, int count,
                 fusion_settings settings)
{
    *made = (schedule){.users = allocate_zeroed(of->nodes.count, sizeof(int)), of->nodes.count};
    SCOPED_MEMORY bool *is_result = allocate_zeroed(of->nodes.count, sizeof *is_result);
    SCOPED(grouping) groups = {0};
    if (!group_nodes(&groups, of, wanted, count, settings.fuses)) return false;
    for (int i = 0; i < count; i++) is_result[wanted[i]->id] = ++made->users[wanted[i]->id];
    for (int64_t id = of->nodes.count - 1; id >= 0 && !failed(); id--) {
        task *added = made->users[id] ? list_extend(&made->tasks, 1, sizeof *added) : NULL;
        if (!added) continue;
        node *x = graph_node(of, id);
        *added = (task){x, .is_result = is_result[id]};
        if (can_be_fused(x) && !(is_same_array(x) && groups.is_stored[x->inputs[0]->id])) {
            plan_fused(added, &groups, settings);
        } else {
            for (int k = 0; k < MOST_INPUTS; k++) add_input(added, x->inputs[k]);
            added->is_part = !unfused_name(x);
        }
        for (int64_t i = 0; i < added->inputs.count; i++) {
            const node *input = ((node **)added->inputs.items)[i];
            made->users[input->id]++;
            is_result[input->id] |= added->is_result && passes_data_on(added) && !input->is_sparse;
        }
    }
    task *all = made->tasks.items;
    for (int64_t i = 0, j = made->tasks.count - 1; i < j; i++, j--) {
        const task first = all[i];
        all[i] = all[j];
        all[j] = first;
    }
    made->operators = count_operators(made);
    estimate_temporaries(made, settings.ranks);
    return !failed();
}

void schedule_free(schedule *of)
{
    FOR_ITEMS(task, one, &of->tasks) {
        fused_operator_free(&one->fused);
        list_free(&one->inputs);
    }
    list_free(&of->tasks);
    release(of->users);
    *of = (schedule){0};
}

static phrase size_text(const node *x)
{
    if (x->pattern)
        return phrase_of("the entries of sparse %s", shape_text(x->pattern->shape).text);
    return x->shape.axes ? shape_text(x->shape) : phrase_of("1");
}

static void describe_stage(const stage *of, phrase *line)
{
    if (of->kind == PRODUCT_STAGE)
        phrase_add(line, "product %s", shape_text(of->space).text);
    else
        phrase_add(line, "%s %s", of->kind == MAP_STAGE ? "map on" : "reduction of",
                   size_text(of->kind == MAP_STAGE ? of->node : of->node->inputs[0]).text);
    int nested = 0;
    for (int k = 0; k < of->source_count; k++) {
        if (!of->sources[k].nested) continue;
        phrase_add(line, nested++ ? " and " : " [from ");
        describe_stage(of->sources[k].nested, line);
    }
    if (nested) phrase_add(line, "]");
}

void describe_schedule(const schedule *of, list *text)
{
    FOR_ITEMS(const task, one, &of->tasks) {
        const fused_operator *op = &one->fused;
        if (!op->root && one->is_part) continue;
        phrase line = {0};
        if (op->root)
            describe_stage(op->root, &line);
        else
            line = phrase_of("%s, giving %s", unfused_name(one->node), size_text(one->node).text);
        if (op->settings.ranks > 1 &&
            (op->stage_count > 1 || op->root->kind == PRODUCT_STAGE || op->words_moved > 1))
            phrase_add(&line, "; ranks %s, about %.0f words a rank",
                       shape_text(shape_of(greatest(op->root->space.axes, 1), op->grid)).text,
                       op->words_moved);
        append_text(text, line.text, strlen(line.text));
        append_text(text, "\n", 1);
    }
}

int64_t run_schedule(schedule *of, workshop *in)
{
    /* Seconds of work pass between two looks at the clock and the signals. */
    const double between_polls = 2e10;
    in->held = allocate_zeroed(of->node_count, sizeof *in->held);
    task *all = of->tasks.items;
    int64_t most = 0;
    double since_poll = 0;
    FOR_ALL(one, all, of->tasks.count) {
        if (!all_ok()) break;
        if (since_poll > between_polls) {
            report_progress(in->run, "%ld of %ld parts of the plan", one - all, of->tasks.count);
            if (stop_if_asked(in->run)) break;
            since_poll = 0;
        }
        since_poll += one->fused.root ? one->fused.cost
                                      : SPARSE_SPARSE_COST * node_bytes(one->node, comm_size());
        in->working_bytes = 0;
        holding_of(in, one->node)->users = of->users[one->node->id];
        if (one->fused.root)
            run_fused_operator(in, &one->fused);
        else
            run_unfused(in, one->node);
        int64_t bytes = in->working_bytes;
        for (const task *done = all; done <= one; done++)
            if (!done->is_result) bytes += holding_bytes(holding_of(in, done->node));
        most = greatest(most, bytes);
        for (int64_t i = 0; i < one->inputs.count; i++)
            holding_release(holding_of(in, ((node **)one->inputs.items)[i]));
    }
    return most + workshop_bytes(in);
}

void clear_holdings(const schedule *of, workshop *in)
{
    for (int64_t i = 0; in->held && i < of->tasks.count; i++)
        holding_free(holding_of(in, ((task *)of->tasks.items)[i].node));
    release(in->held);
    in->held = NULL;
}
