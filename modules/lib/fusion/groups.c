#include "fusion/groups.h"

#include "formula/costs.h"
#include "formula/program.h"

#include <math.h>

enum { MOST_USES = 16, VAST_FACTOR = 8, LEAST_VAST = 1 << 16, STORE_COST = 2 * WORD_COST };

/* One place where a node would be evaluated: a group's space, and how that sees the node. */
typedef struct {
    const node *group;
    int operand; /* of a product */
    view view;
    double evaluations;
} node_use;

typedef struct {
    list uses;
    int users;
    double footprint; /* the largest array that it is made from */
    double cost;      /* of an element, with all that only this node uses */
} node_facts;

bool is_vast(double elements, double footprint)
{
    return elements > fmax(VAST_FACTOR * footprint, LEAST_VAST);
}

static void add_use(node_facts *to, node_use use)
{
    FOR_ITEMS(const node_use, one, &to->uses)
        if (one->group == use.group && one->operand == use.operand &&
            views_equal(one->view, use.view))
            return;
    node_use *added = to->uses.count > MOST_USES ? NULL : list_extend(&to->uses, 1, sizeof *added);
    if (added) *added = use;
}

static void count_users(const node_graph *of, node_facts *facts)
{
    for (int64_t id = of->nodes.count - 1; id >= 0; id--) {
        const node *x = graph_node(of, id);
        for (int k = 0; k < MOST_INPUTS && x->inputs[k] && facts[id].users; k++)
            facts[x->inputs[k]->id].users++;
    }
}

static void measure(const node *x, node_facts *facts)
{
    node_facts *own = &facts[x->id];
    own->cost = x->kind == ELEMENTWISE ? INSTRUCTION_COST * opcode_cost(x->op) : 0;
    if (!can_be_fused(x)) own->footprint = x->is_sparse ? x->entries : node_count(x);
    for (int k = 0; k < MOST_INPUTS && x->inputs[k] && can_be_fused(x); k++) {
        const node *input = x->inputs[k];
        const node_facts *below = &facts[input->id];
        own->footprint = fmax(own->footprint, below->footprint);
        if (input->kind == REDUCTION || input->kind == PRODUCT)
            own->cost += below->users == 1 ? STORE_COST : WORD_COST;
        else if (input->kind == VIEW || input->kind == CONSTANT)
            own->cost += below->cost;
        else
            own->cost += input->kind == ELEMENTWISE && below->users == 1 ? below->cost : WORD_COST;
    }
}

static bool has_one_group(const node_facts *of, bool by_operation)
{
    const node_use *uses = of->uses.items;
    for (int64_t i = 1; i < of->uses.count; i++)
        if (by_operation ? uses[i].group->operation != uses->group->operation
                         : uses[i].group != uses->group)
            return false;
    return true;
}

static bool is_worth_storing(const node *x, const node_facts *of, bool is_too_large)
{
    enum { USES_IN_A_VARIANCE = 3 };
    if (x->kind != ELEMENTWISE && x->kind != REDUCTION && x->kind != PRODUCT) return false;
    /* How many entries there are, and where, is known only when they are summed. */
    if (of->uses.count > MOST_USES || (x->kind == REDUCTION && x->inputs[0]->pattern)) return true;
    if (is_too_large) return false;
    double evaluations = 0;
    for (int64_t i = 0; i < of->uses.count; i++)
        evaluations += ((node_use *)of->uses.items)[i].evaluations;
    if (x->kind != ELEMENTWISE) return of->uses.count > 1 || evaluations > node_count(x);
    if (of->uses.count <= USES_IN_A_VARIANCE && has_one_group(of, true) &&
        evaluations <= (double)of->uses.count * node_count(x) && !has_one_group(of, false))
        return false;
    const double reading =
        evaluations > node_count(x) * (double)of->uses.count ? CACHED_WORD_COST : WORD_COST;
    return node_count(x) * (of->cost + STORE_COST) + evaluations * reading + OPERATOR_COST <
           evaluations * of->cost;
}

static node_use own_space(const node *group, int operand, const node *x)
{
    return (node_use){group, operand, broadcast_view(x->shape, x->shape), node_count(x)};
}

static void pass_uses_down(const node *x, node_facts *facts, bool *is_stored)
{
    const node_use own = own_space(x, 0, x);
    const node_use *uses = is_stored[x->id] ? &own : facts[x->id].uses.items;
    const int64_t count = is_stored[x->id] ? 1 : facts[x->id].uses.count;
    const bool is_relabelled = is_stored[x->id] && is_same_array(x);
    for (int k = 0; k < MOST_INPUTS && x->inputs[k]; k++) {
        const node *input = x->inputs[k];
        if (!can_be_fused(x) || is_relabelled || input->is_sparse) is_stored[input->id] = true;
        FOR_ALL(one, uses, can_be_fused(x) ? count : 0) {
            node_use use = *one;
            if (x->kind == VIEW) use.view = view_through(use.view, x->view);
            if (x->kind == REDUCTION || x->kind == PRODUCT)
                use = own_space(x, k + MOST_INPUTS * (int)(one - uses), input);
            add_use(&facts[input->id], use);
        }
    }
}

bool group_nodes(grouping *made, const node_graph *of, node *const *wanted, int count, bool fuses)
{
    const int64_t nodes = of->nodes.count;
    *made = (grouping){allocate_zeroed(nodes, sizeof(bool)), allocate_zeroed(nodes, sizeof(bool)),
                       allocate_zeroed(nodes, sizeof(bool))};
    SCOPED_MEMORY node_facts *facts = allocate_zeroed(nodes, sizeof *facts);
    if (failed()) return false;
    for (int i = 0; i < count; i++) made->is_stored[wanted[i]->id] = ++facts[wanted[i]->id].users;
    count_users(of, facts);
    for (int64_t id = 0; id < nodes; id++) measure(graph_node(of, id), facts);

    for (int64_t id = nodes - 1; id >= 0; id--) {
        const node *x = graph_node(of, id);
        if (!facts[id].users) continue;
        made->is_vast[id] = is_vast(node_count(x), facts[id].footprint);
        if (!can_be_fused(x) || (!fuses && x->is_written && x->kind >= ELEMENTWISE))
            made->is_stored[id] = true;
        if (!made->is_stored[id] && is_worth_storing(x, &facts[id], made->is_vast[id])) {
            made->is_stored[id] = true;
            made->is_hoisted[id] = x->kind == ELEMENTWISE && has_one_group(&facts[id], false);
        }
        pass_uses_down(x, facts, made->is_stored);
        list_free(&facts[id].uses);
    }
    return !failed();
}

void grouping_free(grouping *of)
{
    release(of->is_stored);
    release(of->is_hoisted);
    release(of->is_vast);
    *of = (grouping){0};
}
