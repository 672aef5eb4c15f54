/* The operation `mapreduce`. The ranks share the items by the first axis. */
#include "formula/elementwise.h"
#include "formula/reductions.h"
#include "patterns/block_formula.h"
#include "patterns/merged_entries.h"
#include "ranks/balance.h"
#include "ranks/log.h"

enum { KEY, VALUE, WHERE_KEY, REDUCE, GROUPS };
enum { RESULT, KEYS, COUNTS };
enum { BY_SUM, BY_MIN, BY_MAX, BY_MEAN };

typedef struct {
    pattern pattern;
    node *roots[MOST_PATTERN_FORMULAS]; /* in the order of the keys; the last may be NULL */
    shape items;
    int64_t width, groups;
    bool has_vectors;
    element_type type; /* of the result */
    fold_kind fold;
    block_formula formulas[MOST_PATTERN_FORMULAS];
} mapping;

static void mapping_free(mapping *of)
{
    FOR_ALL(one, of->formulas, MOST_PATTERN_FORMULAS) block_formula_free(one);
    pattern_free(&of->pattern);
}

static term term_of_key(mapping *of, step *self, int key)
{
    if (!self->arguments[key].set) return literal(pattern_checker(&of->pattern), integer_of(1));
    checked_formula *checked = pattern_check(&of->pattern, self->arguments[key].formula, key, NULL);
    const term found =
        checked ? as_dense(&checked->checker, checked->result, self->keys[key].name) : vague_term();
    pattern_blame(&of->pattern, key);
    return found;
}

static void require_items(mapping *of, int key, const term *x, shape sizes)
{
    shape both;
    if (!failed() && (!common_shape(x->node->shape, sizes, &both) || !shapes_equal(both, sizes))) {
        take_failure();
        fail(BAD_INPUT, "%s must have the key's shape, %s%s, not %s",
             of->pattern.step->keys[key].name, shape_text(of->items).text,
             key == VALUE ? ", or one more axis" : "", shape_text(x->node->shape).text);
    }
    pattern_blame(&of->pattern, key);
}

/* An item with anything missing is left out. */
static node *kept_items(mapping *of, const term given[MOST_PATTERN_FORMULAS])
{
    checker *c = pattern_checker(&of->pattern);
    term kept = apply_binary(c, "!=", array_term(given[WHERE_KEY].node), literal(c, integer_of(0)));
    for (int k = 0; k < MOST_PATTERN_FORMULAS; k++) {
        if (!given[k].missing) continue;
        term missing = array_term(given[k].missing);
        if (k == VALUE && of->has_vectors)
            missing =
                reduce_term(c, REDUCE_MAX, "max", missing, literal(c, integer_of(-1)), (term){0});
        kept = apply_binary(c, "&", kept, apply_unary(c, "~", missing));
    }
    return kept.node->kind == CONSTANT && kept.node->constant.integer
               ? NULL
               : broadcast_node(c->graph, kept.node, of->items);
}

/* False also while a shape is yet to come. */
static bool check_mapping(mapping *made, step *self, bool has_data)
{
    pattern_begin(&made->pattern, self, has_data);
    node_graph *graph = &made->pattern.whole.graph;
    term given[MOST_PATTERN_FORMULAS];
    bool is_settled = true;
    for (int key = 0; key < MOST_PATTERN_FORMULAS; key++) {
        given[key] = term_of_key(made, self, key);
        is_settled &= !is_vague(given[key].node);
    }
    if (failed() || !is_settled) return false;
    const node *key = given[KEY].node, *values = given[VALUE].node;
    if (key->type != INT64)
        refuse(self, KEY, "key must be int64, not %s; int64(floor(...)) gives that",
               element_type_names[key->type]);
    if (!shape_count(key->shape) || !shape_count(values->shape))
        refuse(self, KEY, "there are no items");
    made->items = key->shape.axes ? key->shape : (shape){1, {1}};
    made->has_vectors = values->shape.axes == made->items.axes + 1;
    made->width = made->has_vectors ? values->shape.sizes[made->items.axes] : 1;
    shape all_values = made->items;
    if (made->has_vectors) all_values.sizes[all_values.axes++] = made->width;
    require_items(made, VALUE, &given[VALUE], all_values);
    require_items(made, WHERE_KEY, &given[WHERE_KEY], made->items);
    if (failed()) return false;

    const int64_t how = self->arguments[REDUCE].integer;
    made->type = how == BY_MEAN && values->type == INT64 ? FLOAT64 : (element_type)values->type;
    made->fold = (how == BY_MIN   ? LEAST
                  : how == BY_MAX ? GREATEST
                                  : SUM) +
                 (made->type == INT64 ? WHOLE_SUM - SUM : 0);
    made->groups = self->arguments[GROUPS].integer;
    made->roots[KEY] = broadcast_node(graph, given[KEY].node, made->items);
    made->roots[VALUE] =
        broadcast_node(graph, cast_node(graph, given[VALUE].node, made->type), all_values);
    made->roots[WHERE_KEY] = kept_items(made, given);
    return !failed();
}

static void describe_values(step *self, const mapping *of, int64_t keys)
{
    self->values[RESULT]->dense =
        (dense){of->type, shape_of(1 + of->has_vectors, (int64_t[]){keys, of->width})};
    self->values[KEYS]->dense = self->values[COUNTS]->dense = (dense){INT64, shape_of(1, &keys)};
}

static void plan(step *self)
{
    SCOPED(mapping) map = {0};
    if (!check_mapping(&map, self, false) || !map.groups) return;
    if ((double)map.groups * (double)map.width > MOST_ELEMENTS / 64)
        return (void)refuse(self, GROUPS, "no memory could hold so many groups");
    describe_values(self, &map, map.groups);
    self->workspace_bytes = (double)(map.groups * (2 * map.width + 7)) * sizeof(word);
}

typedef void block_user(reduction_object *of, item_block block);

/* A core's part of a block stays in its cache, between the formulas and the merge. */
static void visit_blocks(mapping *of, int64_t items, block_user *use, reduction_object *object)
{
    enum { CORE_WORDS = 1 << 15, GPU_WORDS = 1 << 23 };
    const int64_t words = device_is_host() ? (int64_t)CORE_WORDS * device_width() : GPU_WORDS,
                  each = greatest(words / (use == merge_block ? 1 + of->width : 1), 1);
    for (int64_t first = 0; first < items && !failed(); first += each) {
        const range part = {first, least(each, items - first)};
        item_block block = {part.count, (const int64_t *)evaluate_block(&of->formulas[KEY], part)};
        if (of->roots[WHERE_KEY])
            block.kept = (const int64_t *)evaluate_block(&of->formulas[WHERE_KEY], part);
        if (use == merge_block)
            block.values = evaluate_block(&of->formulas[VALUE],
                                          (range){first * of->width, part.count * of->width});
        use(object, block);
        report_progress(of->pattern.step->context, "%s %ld of a rank's %ld items",
                        use == merge_block ? "has merged" : "has seen the keys of",
                        first + part.count, items);
    }
}

/* Of the first of this rank's items. */
static buffer reduce_items(mapping *of, int64_t items)
{
    SCOPED(reduction_object) object = reduction_object_of(of->fold, of->width);
    if (of->groups) {
        object.least = 0;
        object.greatest = of->groups - 1;
    } else {
        visit_blocks(of, items, survey_keys, &object);
        if (needs_hashing(&object)) visit_blocks(of, items, note_keys, &object);
    }
    open_slots(&object, items);
    visit_blocks(of, items, merge_block, &object);
    int64_t strays = 0;
    const buffer entries = take_entries(&object, &strays);
    if (!strays) return entries;
    visit_blocks(of, items, survey_keys, &object);
    fail(STEP_FAILED, "the key %ld is not among the groups 0 to %ld",
         object.least < 0 ? object.least : object.greatest, of->groups - 1);
    return entries;
}

/* Returns this rank's items. */
static int64_t share_rows(mapping *of, const int64_t *starts)
{
    for (int k = 0; k < MOST_PATTERN_FORMULAS; k++)
        if (of->roots[k]) fetch_rows(&of->formulas[k], starts);
    return box_count(of->formulas[KEY].own);
}

/* Long work is tried on each rank's first items. The rows then move if that gains more than it
 * costs. */
static bool balance_rows(mapping *of, int64_t items, int64_t *starts)
{
    static const double LONG_WORK = 1e9, TRIAL_SECONDS = 0.03, SECONDS_A_WORD = 3e-9;
    enum { ITEMS_A_TRIAL_ITEM = 128, COST_OF_MERGING = 4 };
    double cost = COST_OF_MERGING * (double)of->width, words = 0;
    for (int k = 0; k < MOST_PATTERN_FORMULAS; k++) {
        const double elements = k == VALUE ? (double)of->width : 1;
        cost += of->formulas[k].program.cost * elements;
        FOR_ITEMS(const program_source, one, &of->formulas[k].program.sources)
            words += one->node->kind == POSITIONS
                         ? 0
                         : fmin(node_count(one->node) / (double)shape_count(of->items), elements);
    }
    const int ranks = comm_size();
    if (ranks == 1 || cost * (double)shape_count(of->items) < LONG_WORK * ranks) return false;
    const double start = wall_seconds(),
                 row = (double)shape_count(of->items) / (double)of->items.sizes[0];
    double tried = 0;
    while (items && !failed() && wall_seconds() - start < TRIAL_SECONDS) {
        SCOPED(buffer) entries = reduce_items(of, divide_up(items, ITEMS_A_TRIAL_ITEM));
        tried += (double)divide_up(items, ITEMS_A_TRIAL_ITEM);
    }
    SCOPED(list) speeds = gather_speeds(tried / row, wall_seconds() - start);
    if (failed()) return false;
    const double even = time_of_cut(speeds.items, ranks, starts);
    cut_by_speed(of->items.sizes[0], speeds.items, ranks, starts);
    const double moving = SECONDS_A_WORD * words * (double)shape_count(of->items) / ranks;
    return time_of_cut(speeds.items, ranks, starts) + moving < WORTHWHILE_BALANCE * even;
}

/* With groups, an entry's place is its key's. */
static void write_results(step *self, const mapping *of, buffer *merged)
{
    SCOPED(partition) rows =
        of->groups ? even_partition(of->groups) : partition_of_counts(merged->count);
    if (!rows.total)
        fail(STEP_FAILED,
             "no item is left, and a value cannot be empty; with groups, each would be");
    if (!all_ok()) return;
    describe_values(self, of, rows.total);
    void *data[COUNTS + 1];
    for (int k = 0; k <= COUNTS; k++) {
        dense *array = &self->values[k]->dense;
        array->layout = layout_of_rows(array->shape, &rows);
        array->data =
            buffer_of(layout_count(&array->layout, comm_rank()), element_size(array->type));
        data[k] = on_device(&array->data, WRITE);
    }
    void *results = data[RESULT];
    int64_t *keys = data[KEYS], *counts = data[COUNTS];
    const word *entries = on_device(merged, READ);
    const int64_t width = of->width, type = of->type, first = rows.own.first,
                  has_groups = of->groups > 0, how = self->arguments[REDUCE].integer;
    const double empty = how == BY_SUM || type == INT64 ? 0 : NAN;
    const int64_t own_groups = has_groups ? rows.own.count : 0;
    FOR_EACH(row, own_groups) {
        keys[row] = first + row;
        counts[row] = 0;
        for (int64_t c = 0; c < width; c++) set_element(results, type, row * width + c, empty);
    }
    const int64_t count = merged->count;
    FOR_EACH(i, count) {
        const word *entry = entries + i * (ENTRY_VALUES + width), *values = entry + ENTRY_VALUES;
        const int64_t row = has_groups ? entry[ENTRY_KEY].integer - first : i;
        const double divisor = how == BY_MEAN ? (double)entry[ENTRY_COUNT].integer : 1;
        keys[row] = entry[ENTRY_KEY].integer;
        counts[row] = entry[ENTRY_COUNT].integer;
        for (int64_t c = 0; c < width; c++)
            if (type == INT64)
                ((int64_t *)results)[row * width + c] = values[c].integer;
            else
                set_element(results, type, row * width + c, values[c].real / divisor);
    }
    const bool is_done = all_ok();
    for (int k = 0; k <= COUNTS; k++) self->values[k]->is_complete = is_done;
}

static void run(step *self)
{
    SCOPED(mapping) map = {0};
    if (!check_mapping(&map, self, true)) fail(STEP_FAILED, "an operand has not been made");
    SCOPED(list) starts = {0};
    for (int rank = 0; rank <= comm_size() && !failed(); rank++)
        LIST_APPEND(&starts, int64_t, share_of(map.items.sizes[0], rank, comm_size()).first);
    for (int k = 0; k < MOST_PATTERN_FORMULAS && all_ok(); k++)
        if (map.roots[k]) compile_block_formula(&map.formulas[k], &map.pattern, map.roots[k]);
    if (!all_ok()) return;
    int64_t items = share_rows(&map, starts.items);
    timers_enter(&self->context->timers, "reduce");
    if (all_ok() && balance_rows(&map, items, starts.items)) {
        items = share_rows(&map, starts.items);
        const double mean = (double)shape_count(map.items) / comm_size();
        log_line("    the ranks take %.2f to %.2f even shares, by their speeds",
                 (double)comm_min(items) / mean, (double)comm_max(items) / mean);
    }
    SCOPED(buffer) entries = reduce_items(&map, items);
    timers_enter(&self->context->timers, "merge");
    if (all_ok()) merge_across_ranks(&entries, map.fold, map.groups);
    if (all_ok()) write_results(self, &map, &entries);
}

const operation mapreduce_operation = {
    .name = "mapreduce",
    .help = "Reduce values by key, as in a histogram or a group-by, without storing the pairs",
    .labels_its_results = true,
    .keys =
        {
            [KEY] = {"key", KEY_FORMULA, "an int64 for each item"},
            [VALUE] = {"value", KEY_FORMULA,
                       "of the key's shape, or with one more axis for a vector an item", "1"},
            [WHERE_KEY] = {"where", KEY_FORMULA, "which items count", .optional = true},
            [REDUCE] = {"reduce", KEY_CHOICE, "how a key's values are combined", "sum",
                        .choices = (const char *const[]){"sum", "min", "max", "mean", NULL}},
            [GROUPS] = {"groups", KEY_INTEGER,
                        "the keys are 0 to this less 1, whether they occur or not",
                        .optional = true, .least = 1, .greatest = INFINITY},
        },
    .values = {[RESULT] = {"result", "a row for each key", DENSE},
               [KEYS] = {"keys", "rising", DENSE},
               [COUNTS] = {"counts", "of each key's items", DENSE}},
    .phases = {"operands", "reduce", "merge"},
    .plan = plan,
    .run = run,
};
