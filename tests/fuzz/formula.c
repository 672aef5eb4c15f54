/* Parses, checks and plans a formula, and runs it if it is small. Some letters name small
 * values. */
#include "core/pool.h"
#include "fusion/calculation.h"
#include "harness.h"
#include "sparse/conversions.h"

#include <string.h>

enum { LARGEST_NODE = 20000 };

static value array_of(element_type type, shape sizes, bool has_fill)
{
    value made = {DENSE, true, .dense = {type, sizes, has_fill, 2}};
    dense_lay_flat(&made.dense);
    void *data = on_host(&made.dense.data, WRITE);
    for (int64_t i = 0; i < made.dense.data.count; i++) {
        if (type == INT64) ((int64_t *)data)[i] = i % 3;
        if (type == FLOAT32) ((float *)data)[i] = (float)(i % 3);
        if (type == FLOAT64) ((double *)data)[i] = (double)(i % 3);
    }
    return made;
}

static bool is_small(const calculation *of)
{
    for (int64_t id = 0; id < of->graph.nodes.count; id++) {
        const node *x = graph_node(&of->graph, id);
        if (is_vague(x) || node_count(x) > LARGEST_NODE) return false;
    }
    return true;
}

static void try_input(const char *path, const uint8_t *bytes, size_t size)
{
    (void)path;
    SCOPED(pool) memory = {0};
    SCOPED(formula) parsed = {0};
    if (!formula_parse(&parsed, pool_text(&memory, (const char *)bytes, size))) return;
    static const char letters[] = "abcfmnS";
    value inputs[] = {
        array_of(FLOAT64, (shape){2, {4, 4}}, false),
        array_of(FLOAT64, (shape){2, {4, 50}}, false),
        array_of(FLOAT64, (shape){3, {2, 1, 4}}, false),
        array_of(FLOAT32, (shape){1, {4}}, false),
        array_of(FLOAT32, (shape){2, {4, 4}}, true),
        array_of(INT64, (shape){1, {4}}, false),
        {SPARSE, true,
         .sparse = sparse_from_rows(4, 4, (const double[16]){1, [5] = 2, 3, [12] = 4})}};
    FOR_ITEMS(binding, name, &parsed.bindings) {
        const char *letter = strchr(letters, *name->name);
        if (letter && !name->name[1]) name->value = &inputs[letter - letters];
    }
    SCOPED(calculation) own = {0};
    SCOPED(value) result = {0};
    value *const values[] = {&result};
    const fusion_settings settings = {size % 5 ? 1 : 6, size % 3 ? 0 : 1 << 17, size % 4 > 0};
    if (calculation_plan(&own, (calculation_request){&parsed, .settings = settings}, values) &&
        settings.ranks == 1 && is_small(&own))
        calculation_run(&own, &(context){0}, values);
    for (int i = 0; i < COUNT_OF(inputs); i++) value_free(&inputs[i]);
}
