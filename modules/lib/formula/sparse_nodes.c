#include "formula/sparse_nodes.h"

#include <math.h>

node *sparse_node(node_graph *to, node_kind kind, shape of, double entries, node *a, node *b)
{
    return graph_add(to,
                     (node){kind,
                            0,
                            FLOAT64,
                            of,
                            {a, b},
                            .is_sparse = true,
                            .entries = fmin(entries, (double)of.sizes[0] * (double)of.sizes[1])});
}

node *merged_node(node_graph *to, merge_kind kind, node *a, node *b)
{
    const double entries = kind == MERGE_ONTO_FIRST ? a->entries
                           : kind == MERGE_PRODUCT  ? fmin(a->entries, b->entries)
                                                    : a->entries + b->entries;
    return graph_add(
        to, (node){MERGED, kind, FLOAT64, a->shape, {a, b}, .is_sparse = true, .entries = entries});
}

node *selection_node(node_graph *to, node *indices, int64_t columns)
{
    const int64_t rows = shape_count(indices->shape);
    return sparse_node(to, SELECTION, (shape){2, {rows, columns}}, (double)rows,
                       flat_node(to, indices), NULL);
}

node *pattern_of(node *matrix) { return matrix->kind == WITH_ENTRIES ? matrix->inputs[0] : matrix; }

/* No size of 1 may be guessed, since views treat that apart. */
static node *entries_node(node_graph *to, node *pattern, node definition)
{
    definition.shape = (shape){1, {greatest((int64_t)pattern->entries, 2)}};
    definition.pattern = pattern;
    return graph_add(to, definition);
}

static node *stored_entries(node_graph *to, node *pattern, node *matrix)
{
    return entries_node(to, pattern, (node){ENTRIES, .type = FLOAT64, .inputs = {pattern, matrix}});
}

node *entries_of(node_graph *in, node *matrix)
{
    return matrix->kind == WITH_ENTRIES ? matrix->inputs[1] : stored_entries(in, matrix, matrix);
}

node *densified_node(node_graph *to, node *matrix)
{
    return graph_add(to, (node){DENSIFIED, 0, FLOAT64, matrix->shape, {matrix}});
}

node *elements_of(node_graph *in, node *matrix)
{
    return matrix->kind == WITH_ENTRIES ? matrix->meaning : densified_node(in, matrix);
}

/* What one of a view's axes picks from a matrix's rows, or from its columns, as rows. */
static node *picked_rows(node_graph *to, node *matrix, int along, view how, int seen_axis,
                         int64_t count)
{
    view picked = view_of_origin();
    view_follow(&picked, along, 0, how.start[seen_axis], how.step[seen_axis]);
    view_follow(&picked, !along, 1, 0, 1);
    const shape sizes = {2, {count, matrix->shape.sizes[!along]}};
    return rows_node(to, view_node(to, matrix, sizes, picked));
}

static node *sampled_product(node_graph *to, node *pattern, node *product, view how)
{
    node made = {SAMPLED_PRODUCT, .type = FLOAT64, .inputs = {pattern}};
    for (int side = 0; side < 2; side++)
        made.inputs[1 + how.axis[side]] = picked_rows(to, product->inputs[side], side, how, side,
                                                      pattern->shape.sizes[how.axis[side]]);
    return cast_node(to, entries_node(to, pattern, made), product->type);
}

static node *sampled_matrix(node_graph *to, node *pattern, node *matrix)
{
    if (pattern_of(matrix) == pattern) return entries_of(to, matrix);
    return stored_entries(to, pattern, merged_node(to, MERGE_ONTO_FIRST, pattern, matrix));
}

/* Of an array that is the same all along one axis, or of any other that must be stored. */
static node *sampled_array(node_graph *to, node *pattern, node *array, bool uses_rows,
                           bool uses_columns)
{
    if (!uses_rows) array = reversed_axes_node(to, array);
    if (!uses_rows || !uses_columns)
        array = view_node(to, array, (shape){2, {array->shape.sizes[0], 1}},
                          broadcast_view(array->shape, array->shape));
    node *rows = rows_node(to, array);
    node *made = entries_node(to, pattern,
                              (node){uses_rows ? SAMPLED : GATHERED, .type = rows->type,
                                     .inputs = {pattern, rows}, .is_truth = array->is_truth});
    return cast_node(to, made, array->type);
}

static node *sampled(node_graph *to, node *pattern, node *array);

static node *sample_afresh(node_graph *to, node *pattern, node *array)
{
    view how;
    node *seen = viewed_node(array, &how);
    const bool uses_rows = view_uses_axis(how, 0), uses_columns = view_uses_axis(how, 1);
    if (seen->kind == DENSIFIED && seen == array)
        return sampled_matrix(to, pattern, seen->inputs[0]);
    if (seen->kind == DENSIFIED && reversed_axes_node(to, seen) == array)
        return sampled_matrix(to, pattern, transposed_node(to, seen->inputs[0]));
    if (!uses_rows && !uses_columns && seen->kind != ELEMENTWISE)
        return entries_node(to, pattern,
                            (node){VIEW, .type = seen->type, .inputs = {seen, pattern}, .view = how,
                                   .is_truth = seen->is_truth});
    if (is_plain_product(seen) && uses_rows && uses_columns)
        return sampled_product(to, pattern, seen, how);
    /* Along an axis of size 1, nothing is used, and yet a dense matrix must not be made. */
    const bool is_full = (uses_rows || pattern->shape.sizes[0] == 1) &&
                         (uses_columns || pattern->shape.sizes[1] == 1);
    if (seen->kind != ELEMENTWISE || (!is_full && (uses_rows || uses_columns)))
        return sampled_array(to, pattern, array, uses_rows, uses_columns);

    node *inputs[MOST_INPUTS] = {0};
    for (int k = 0; k < MOST_INPUTS && seen->inputs[k]; k++)
        inputs[k] = sampled(to, pattern, view_node(to, seen->inputs[k], array->shape, how));
    return elementwise_node(to, seen->op, seen->type, inputs[0], inputs[1], inputs[2]);
}

static node *sampled(node_graph *to, node *pattern, node *array)
{
    node *memo = graph_add(to, (node){MEMO, .inputs = {pattern, array}});
    if (is_vague(memo) || memo->meaning) return is_vague(memo) ? memo : memo->meaning;
    node *entries = memo->meaning = sample_afresh(to, pattern, array);
    entries->is_written |= array->is_written;
    return entries;
}

node *masked_node(node_graph *to, node *pattern, node *array)
{
    array = broadcast_node(to, cast_node(to, array, FLOAT64), pattern->shape);
    node *entries = sampled(to, pattern, array);
    if (entries->kind == ENTRIES) return entries->inputs[1];
    node *made = sparse_node(to, WITH_ENTRIES, pattern->shape, pattern->entries, pattern, entries);
    if (!made->meaning) made->meaning = array;
    return made;
}

/* New entries are computed again on the transposed pattern, which a loop can keep. */
node *transposed_node(node_graph *to, node *matrix)
{
    if (!matrix->is_sparse) return reversed_axes_node(to, matrix);
    if (matrix->kind == TRANSPOSED) return matrix->inputs[0];
    if (matrix->kind == WITH_ENTRIES)
        return masked_node(to, transposed_node(to, matrix->inputs[0]),
                           reversed_axes_node(to, matrix->meaning));
    const shape turned = {2, {matrix->shape.sizes[1], matrix->shape.sizes[0]}};
    return sparse_node(to, TRANSPOSED, turned, matrix->entries, matrix, NULL);
}
