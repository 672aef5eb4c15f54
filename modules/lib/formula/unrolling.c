#include "formula/unrolling.h"

#include "formula/evaluator.h"

/* A term usually reads two arrays, and a CPU's machine has twelve ready. */
enum { MOST_TERMS = 5 };

static node *slice_at(node_graph *to, node *x, int axis, int64_t index)
{
    shape sizes = x->shape;
    sizes.sizes[axis] = 1;
    view how = broadcast_view(x->shape, x->shape);
    view_follow(&how, axis, NO_AXIS, index, 0);
    return view_node(to, x, sizes, how);
}

/* Of a sum along one axis; 0 for any other node. */
static int64_t terms_of(const node *x)
{
    const bool is_plain_sum = x->kind == REDUCTION && x->op == SUM && !x->inputs[0]->pattern &&
                              __builtin_popcountl(x->reduced) == 1 && x->shape.axes;
    return is_plain_sum ? x->inputs[0]->shape.sizes[__builtin_ctzl(x->reduced)] : 0;
}

static node *term_at(node_graph *to, node *x, int64_t k)
{
    return cast_node(to, slice_at(to, x->inputs[0], __builtin_ctzl(x->reduced), k), FLOAT64);
}

/* What the fold repeats is left alone. `known` remembers each node's answer, by its id. */
static node *unrolled(node_graph *to, node *x, double elements, node **known)
{
    if (failed() || node_count(x) < elements) return x;
    if (known[x->id]) return known[x->id];
    node *made = x, *inputs[MOST_INPUTS] = {0};
    if (x->kind == VIEW || x->kind == ELEMENTWISE) {
        for (int k = 0; k < MOST_INPUTS && x->inputs[k]; k++)
            inputs[k] = unrolled(to, x->inputs[k], elements, known);
        made = x->kind == VIEW
                   ? view_node(to, inputs[0], x->shape, x->view)
                   : elementwise_node(to, x->op, x->type, inputs[0], inputs[1], inputs[2]);
    } else if (terms_of(x) <= MOST_TERMS) {
        for (int64_t k = 0; k < terms_of(x); k++)
            made = k ? elementwise_node(to, ADD, FLOAT64, made, term_at(to, x, k), NULL)
                     : term_at(to, x, k);
    }
    return known[x->id] = made;
}

bool find_long_axes(shape space, unsigned reduced, int found[2])
{
    enum { LONG_AXIS = 32 };
    int count = 0;
    int64_t components = 1;
    for (int axis = 0; axis < space.axes; axis++)
        if (space.sizes[axis] < LONG_AXIS)
            components *= space.sizes[axis];
        else if (count++ < 2)
            found[count - 1] = axis;
    if (count != 2 || components < 1 || components > MOST_COMPONENTS) return false;
    const int first = found[0];
    if (!(reduced >> found[1] & 1)) found[0] = found[1], found[1] = first;
    return reduced >> found[1] & 1;
}

node *unrolled_for_fold(node_graph *to, node *x, unsigned reduced)
{
    int64_t counts[2] = {1, 1};
    for (int axis = 0; axis < x->shape.axes; axis++)
        counts[reduced >> axis & 1] *= x->shape.sizes[axis];
    int axes[2];
    const bool has_pairs = find_long_axes(x->shape, reduced, axes);
    if (to->keeps_operations || x->pattern || !(has_pairs || is_short_fold(counts[0], counts[1])))
        return x;
    SCOPED_MEMORY node **known = (node **)allocate_zeroed(to->nodes.count, sizeof(node *));
    return unrolled(to, x,
                    has_pairs ? (double)(x->shape.sizes[axes[0]] * x->shape.sizes[axes[1]])
                              : node_count(x),
                    known);
}
