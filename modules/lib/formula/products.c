#include "formula/products.h"

#include "formula/chains.h"

static term refuse_sizes(term a, term b)
{
    return refuse_term("the shapes of %s @ %s do not match", term_text(a).text, term_text(b).text);
}

static shape with_axis_at(shape of, int place)
{
    for (int axis = (int)of.axes++; axis > place; axis--) of.sizes[axis] = of.sizes[axis - 1];
    of.sizes[place] = 1;
    return of;
}

/* The leading axes of u match the matrix's columns together, as those of a field on a grid do. */
static term on_grid(checker *c, term matrix, term u)
{
    const int64_t rows = matrix.node->shape.sizes[0], columns = matrix.node->shape.sizes[1];
    const shape given = u.node->shape;
    int axis = 1;
    int64_t leading = given.sizes[0], rest = 1;
    while (axis < given.axes && leading != columns) leading *= given.sizes[axis++];
    if (leading != columns) return refuse_sizes(matrix, u);
    shape sizes = {1, {rows}};
    for (; axis < given.axes; axis++) rest *= sizes.sizes[sizes.axes++] = given.sizes[axis];
    node *found =
        product_node(c->graph, matrix.node,
                     reshaped_node(c->graph, u.node, (shape){2, {columns, rest}}), FLOAT64);
    if (rows != columns) return array_term(reshaped_node(c->graph, found, sizes));
    u.node = reshaped_node(c->graph, found, given);
    u.is_weak = false;
    return u;
}

/* A stack of matrices on the right. */
static term on_stack(checker *c, term a, term b, element_type type)
{
    const shape left = a.node->shape, right = b.node->shape;
    if (a.node->is_sparse || greatest(left.axes, right.axes) == MOST_AXES)
        return refuse_term("@ takes stacks of dense matrices with up to 3 axes, not %s @ %s",
                           term_text(a).text, term_text(b).text);
    node *found = contraction_node(
        c->graph, reshaped_node(c->graph, a.node, with_axis_at(left, (int)left.axes)),
        reshaped_node(c->graph, b.node, with_axis_at(right, 1)), 2, type);
    const int64_t *sizes = found->shape.sizes;
    const shape kept = left.axes == 1 ? (shape){2, {sizes[0], sizes[3]}}
                                      : (shape){3, {sizes[0], sizes[1], sizes[3]}};
    return is_vague(found) ? vague_term() : array_term(reshaped_node(c->graph, found, kept));
}

term product_term(checker *c, term a, term b)
{
    a = without_missing(c, as_array(c, a, "@"), "@");
    b = without_missing(c, as_array(c, b, "@"), "@");
    if (is_vague(a.node) || is_vague(b.node)) return vague_term();
    const shape left = a.node->shape, right = b.node->shape;
    if (!left.axes || !right.axes)
        return refuse_term("@ takes no single value; * multiplies by one");
    if (a.node->is_sparse && !b.node->is_sparse) return on_grid(c, a, b);
    const int64_t inner = left.sizes[left.axes - 1];
    if (inner != right.sizes[greatest(right.axes - 2, 0)]) return refuse_sizes(a, b);
    const element_type type = common_type((term[]){a, b}, 2);
    if (right.axes > 2) return on_stack(c, a, b, type);

    term made = {ARRAY_TERM};
    shape sizes = shape_of(left.axes - 1, left.sizes);
    for (int axis = 0; axis < sizes.axes; axis++) made.axes[axis] = a.axes[axis];
    const shape rows = {2, {shape_count(sizes), inner}},
                columns = {2, {inner, right.axes == 2 ? right.sizes[1] : 1}};
    if (right.axes == 2) {
        made.axes[sizes.axes] = b.axes[1];
        sizes.sizes[sizes.axes++] = right.sizes[1];
    }
    node *found = product_node(c->graph, reshaped_node(c->graph, a.node, rows),
                               reshaped_node(c->graph, b.node, columns), type);
    made.node = reshaped_node(c->graph, found, sizes);
    return made;
}
