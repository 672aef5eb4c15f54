#include "formula/indexing.h"

#include "formula/chains.h"
#include "formula/elementwise.h"
#include "formula/sparse_nodes.h"

static term viewed_term(checker *c, term x, shape viewer, view how)
{
    term made = {ARRAY_TERM, view_node(c->graph, x.node, viewer, how), x.is_weak, .fill = x.fill,
                 .categories = x.categories};
    if (x.missing) made.missing = view_node(c->graph, x.missing, viewer, how);
    for (int axis = 0; axis < x.node->shape.axes; axis++) {
        const axis_origin from = x.axes[axis];
        if (how.axis[axis] != NO_AXIS)
            made.axes[how.axis[axis]] = (axis_origin){
                from.label, from.start + from.step * how.start[axis], from.step * how.step[axis]};
    }
    return made;
}

static term permuted_term(checker *c, term x, const int order[MOST_AXES])
{
    shape turned = x.node->shape;
    view how = view_of_origin();
    for (int axis = 0; axis < turned.axes; axis++) {
        turned.sizes[axis] = x.node->shape.sizes[order[axis]];
        view_follow(&how, order[axis], axis, 0, 1);
    }
    return viewed_term(c, x, turned, how);
}

term transposed_term(checker *c, term x)
{
    x = as_array(c, x, ".T");
    if (x.node->is_sparse) return array_term(transposed_node(c->graph, x.node));
    const int last = (int)x.node->shape.axes - 1;
    return permuted_term(c, x, (int[]){last, last - 1, last - 2, last - 3});
}

term reshaped_term(checker *c, term x, shape sizes)
{
    if (is_vague(x.node)) return x;
    const shape given = sizes;
    int64_t *open = NULL;
    bool is_valid = true;
    for (int axis = 0; axis < sizes.axes; axis++) {
        if (sizes.sizes[axis] == -1 && !open) *(open = &sizes.sizes[axis]) = 1;
        is_valid &= sizes.sizes[axis] >= 0 && (double)sizes.sizes[axis] <= MOST_ELEMENTS;
    }
    is_valid = is_valid && shape_is_countable(sizes);
    if (is_valid && open && !shape_count(sizes))
        return refuse_term("beside a size of 0, a size of -1 could be any; write it out");
    if (is_valid && open) *open = shape_count(x.node->shape) / shape_count(sizes);
    if (!is_valid || shape_count(sizes) != shape_count(x.node->shape))
        return refuse_term("%s cannot take the shape %s", term_text(x).text,
                           shape_text(given).text);
    if (shapes_equal(sizes, x.node->shape)) return x;
    return (term){ARRAY_TERM, reshaped_node(c->graph, x.node, sizes),
                  x.is_weak,  x.missing ? reshaped_node(c->graph, x.missing, sizes) : NULL,
                  x.fill,     .categories = x.categories};
}

typedef struct {
    int64_t start, step, count;
} slice;

/* As Python's slice.indices(). */
static bool known_slice(checker *c, term given, int64_t size, slice *found)
{
    *found = (slice){0, 1, size};
    if (given.kind != SLICE_TERM) return true;
    if (given.items[2].kind != NONE_TERM &&
        !known_integer(c, given.items[2], "a slice's step", &found->step))
        return false;
    if (!found->step) return fail(BAD_INPUT, "a slice's step cannot be 0");
    const int64_t falls = found->step < 0,
                  step = found->step = greatest(least(found->step, size + 1), -size - 1);
    int64_t ends[] = {falls ? size - 1 : 0, falls ? -1 : size};
    for (int k = 0; k < 2; k++) {
        if (given.items[k].kind == NONE_TERM) continue;
        if (!known_integer(c, given.items[k], "a slice's end", &ends[k])) return false;
        ends[k] = least(greatest(ends[k] < 0 ? ends[k] + size : ends[k], -falls), size - falls);
    }
    found->count = greatest((ends[1] - ends[0] + step + (falls ? 1 : -1)) / step, 0);
    found->start = found->count ? ends[0] : 0;
    if (found->count < 2) found->step = 1;
    return true;
}

/* Within [0, size). */
static node *index_node(checker *c, term given, int64_t size)
{
    node *index = without_missing(c, as_dense(c, given, "an index"), "an index").node;
    if (is_vague(index)) return index;
    if (index->is_truth)
        return refuse_term("a comparison is no index; where(condition, x, 0) keeps the shape").node;
    if (index->type != INT64)
        return refuse_term("an index must be int64, not %s; // and int64(...) give that",
                           element_type_names[index->type])
            .node;
    if (index->kind != CONSTANT) {
        node *flat = flat_node(c->graph, index);
        return reshaped_node(c->graph,
                             graph_add(c->graph, (node){BOUNDED, size, INT64, flat->shape, {flat}}),
                             index->shape);
    }
    const int64_t at = index->constant.integer;
    if (at < -size || at >= size)
        fail(STEP_FAILED, "the index %ld is out of range for an axis of %ld", at, size);
    return constant_node(c->graph, integer_of(at < 0 ? at + size : at));
}

static node *gathered(node_graph *to, node *selection, node *x)
{
    shape sizes = x->shape;
    sizes.sizes[0] = selection->shape.sizes[0];
    node *rows = rows_node(to, x);
    return cast_node(
        to,
        graph_add(
            to, (node){GATHERED, 0, rows->type, sizes, {selection, rows}, .is_truth = x->is_truth}),
        x->type);
}

/* The first axes of x go by arrays of indices, whose own axes then stand after `before` others. */
static term take(checker *c, term x, node *const *indices, int count, int before)
{
    const shape sizes = x.node->shape;
    term flat = array_term(indices[0]);
    shape rows = {1, {sizes.sizes[0]}};
    for (int k = 1; k < count; k++) {
        flat = apply_binary(c, "*", flat, literal(c, integer_of(sizes.sizes[k])));
        flat = apply_binary(c, "+", flat, array_term(indices[k]));
        rows.sizes[0] *= sizes.sizes[k];
    }
    shape whole = flat.node->shape;
    const int own = (int)whole.axes;
    if (own + sizes.axes - count > MOST_AXES)
        return refuse_term("an array has at most %d axes", MOST_AXES);
    for (int axis = count; axis < sizes.axes; axis++)
        rows.sizes[rows.axes++] = whole.sizes[whole.axes++] = sizes.sizes[axis];

    term made = reshaped_term(c, x, rows);
    node *selection = selection_node(c->graph, flat.node, rows.sizes[0]);
    made.node = gathered(c->graph, selection, made.node);
    if (made.missing) made.missing = gathered(c->graph, selection, made.missing);
    made = reshaped_term(c, made, whole);
    int order[MOST_AXES] = {0};
    for (int axis = 0; axis < whole.axes; axis++) {
        made.axes[axis] = axis < own ? (axis_origin){0} : x.axes[axis - own + count];
        order[axis] = axis < before ? own + axis : axis < before + own ? axis - before : axis;
    }
    return is_vague(made.node) ? made : permuted_term(c, made, order);
}

/* As in NumPy, the indices' axes take their place if they stand together, and else come first. */
static term subscript_dense(checker *c, term x, const term *given, int count, int missing_slices)
{
    const shape sizes = x.node->shape;
    view how = view_of_origin();
    shape viewer = {0};
    node *indices[MOST_AXES];
    int order[MOST_AXES] = {0}, arrays = 0, before = -1, last_index = -1;
    for (int k = 0, axis = 0; k < count + missing_slices; k++) {
        const term one = k < count ? given[k] : (term){ARRAY_TERM};
        const bool is_new = one.kind == NONE_TERM, is_slice = k >= count || one.kind == SLICE_TERM;
        slice range = {0, 1, is_new ? 1 : sizes.sizes[axis]};
        node *index = is_new || is_slice ? NULL : index_node(c, one, range.count);
        if (index ? is_vague(index) : !known_slice(c, one, range.count, &range))
            return vague_term();
        if (index) {
            before = before < 0 ? (int)viewer.axes : last_index == k - 1 ? before : 0;
            last_index = k;
        }
        if (index && index->kind == CONSTANT) {
            view_follow(&how, axis++, NO_AXIS, index->constant.integer, 0);
            continue;
        }
        if (viewer.axes == MOST_AXES) return refuse_term("an array has at most %d axes", MOST_AXES);
        if (index) order[arrays] = (int)viewer.axes, indices[arrays++] = index;
        if (!is_new) view_follow(&how, axis++, viewer.axes, range.start, range.step);
        viewer.sizes[viewer.axes++] = range.count;
    }
    x = viewed_term(c, x, viewer, how);
    if (!arrays || is_vague(x.node)) return x;
    for (int axis = 0, next = 0, placed = arrays; axis < viewer.axes; axis++)
        if (next < arrays && order[next] == axis)
            next++;
        else
            order[placed++] = axis;
    return take(c, permuted_term(c, x, order), indices, arrays, before);
}

/* Rows and columns are picked by products with selections. One row or column comes out dense. */
static term subscript_sparse(checker *c, node *matrix, const term *given, int count)
{
    node_graph *g = c->graph;
    shape kept = {0};
    int arrays = 0;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t size = matrix->shape.sizes[axis];
        const term all = array_term(graph_add(g, (node){POSITIONS, .type = INT64, {1, {size}}}));
        if (axis < count && given[axis].kind == NONE_TERM)
            return refuse_term("a sparse matrix has just two axes");
        const bool is_slice = axis >= count || given[axis].kind == SLICE_TERM;
        node *index = axis >= count ? all.node
                      : is_slice    ? subscript_dense(c, all, &given[axis], 1, 0).node
                                    : index_node(c, given[axis], size);
        if (is_vague(index)) return vague_term();
        arrays += !is_slice && index->shape.axes;
        if (arrays > 1 || index->shape.axes > 1)
            return refuse_term(
                "a sparse matrix takes one vector of indices at a time, as in S[rows][:, columns]");
        if (index->shape.axes) kept.sizes[kept.axes++] = index->shape.sizes[0];
        if (index == all.node) continue;
        node *selection = selection_node(g, index, size);
        matrix = axis ? product_node(g, matrix, transposed_node(g, selection), FLOAT64)
                      : product_node(g, selection, matrix, FLOAT64);
    }
    return array_term(kept.axes == 2 ? matrix : reshaped_node(g, densified_node(g, matrix), kept));
}

static term item_of(checker *c, term tuple, term index)
{
    slice range;
    int64_t at = 0;
    if (index.kind != SLICE_TERM) {
        if (!known_integer(c, index, "an index", &at)) return vague_term();
        if (at >= -tuple.count && at < tuple.count)
            return tuple.items[at < 0 ? at + tuple.count : at];
        return refuse_term("there is no item %ld in a list of %d", at, tuple.count);
    }
    if (!known_slice(c, index, tuple.count, &range)) return vague_term();
    const term made = {TUPLE_TERM, .items = new_terms(c, (int)range.count), (int)range.count};
    for (int k = 0; made.items && k < made.count; k++)
        made.items[k] = tuple.items[range.start + k * range.step];
    return failed() ? vague_term() : made;
}

term subscript_term(checker *c, term x, const term *indices, int count)
{
    if (x.kind == TUPLE_TERM && count == 1 && indices->kind != NONE_TERM)
        return item_of(c, x, *indices);
    x = as_array(c, x, "a subscript");
    int used = 0;
    for (int k = 0; k < count; k++) used += indices[k].kind != NONE_TERM;
    if (is_vague(x.node)) return x;
    if (!count || used > x.node->shape.axes)
        return refuse_term("%s cannot take %d ind%s", term_text(x).text, used,
                           used == 1 ? "ex" : "ices");
    if (x.node->is_sparse && count > 2) return refuse_term("a sparse matrix has just two axes");
    if (x.node->is_sparse) return subscript_sparse(c, x.node, indices, count);
    return subscript_dense(c, x, indices, count, (int)x.node->shape.axes - used);
}
