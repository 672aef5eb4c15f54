/* The operation `logistic_lda`, and its part of `predict`. */
#include "core/random.h"
#include "models/item_batches.h"
#include "models/logistic_training.h"
#include "models/model.h"
#include "network/stored_network.h"
#include "ranks/log.h"

#include <math.h>

enum {
    FEATURES,
    GROUPS,
    TOPICS,
    LABELS,
    TRAIN,
    HIDDEN,
    EPOCHS,
    BATCH,
    RATE,
    ALPHA,
    LABEL_WEIGHT,
    BALANCE,
    SEED
};
enum { RESULT, GROUP_TOPICS, HISTORY, MODEL };

static item_keys training_keys(const step *self)
{
    return (item_keys){FEATURES, GROUPS, LABELS, TRAIN, self->arguments[TOPICS].integer};
}

static network_shape shape_of_network(step *self, int64_t features)
{
    const argument *hidden = &self->arguments[HIDDEN];
    network_shape made = {least(hidden->name_count + 1, MOST_LAYERS), {features}};
    if (hidden->name_count >= MOST_LAYERS)
        refuse(self, HIDDEN, "there may be %d hidden layers at most", MOST_LAYERS - 1);
    for (int k = 0; k < hidden->name_count && !failed(); k++) {
        const char *end = scan_integer(hidden->names[k], &made.widths[k + 1]);
        if (!end || *end || made.widths[k + 1] < 1 || made.widths[k + 1] > 1 << 24)
            refuse(self, HIDDEN, "a layer's width is a whole number from 1 to 2^24, not '%s'",
                   hidden->names[k]);
    }
    made.widths[made.layers] = self->arguments[TOPICS].integer;
    return made;
}

static void plan_result(step *self, int64_t items, const network_shape *layers)
{
    const int64_t topics = layers->widths[layers->layers];
    self->values[RESULT]->dense = (dense){FLOAT64, {2, {items, topics}}};
    self->workspace_bytes += training_bytes(layers, (double)items / self->ranks) +
                             20 * (double)items * (double)logit_stride(topics) / self->ranks;
}

static void plan(step *self)
{
    argument *given = self->arguments;
    const shape sizes = plan_items(self, training_keys(self));
    const network_shape layers = shape_of_network(self, sizes.sizes[1]);
    if (failed()) return;
    if (!given[BALANCE].set) given[BALANCE] = (argument){true, .real = given[LABELS].set ? 0 : 2.5};
    plan_result(self, sizes.sizes[0], &layers);
    self->values[HISTORY]->dense = (dense){FLOAT64, {1, {given[EPOCHS].integer}}};
    record *model = &self->values[MODEL]->record;
    set_text(&model->scalars, MODEL_MAKER, "logistic_lda");
    set_real(&model->scalars, "alpha", given[ALPHA].real);
    describe_network(model, &layers);
}

/* A group's topic is its largest sum of p. `counts` gets this rank's items, by their groups'
 * topics. */
static void choose_group_topics(grouped_items *items, inference *found, int64_t topics, dense *to,
                                int64_t *counts)
{
    *to = (dense){INT64, shape_of(1, &items->groups.total)};
    to->layout = layout_of_ranges(to->shape, &items->groups);
    to->data = buffer_of(items->groups.own.count, sizeof(int64_t));
    int64_t *chosen = on_host(&to->data, WRITE);
    const double *sums = on_host(&found->sums, READ);
    const int64_t *starts = on_host(&items->group_starts, READ);
    for (int64_t group = 0; group < to->data.count && !failed(); group++) {
        const double *own = sums + group * logit_stride(topics);
        int64_t best = 0;
        for (int64_t k = 1; k < topics; k++)
            if (own[k] > own[best]) best = k;
        counts[chosen[group] = best] += starts[group + 1] - starts[group];
    }
}

/* The usual remedy is for training without labels. */
static void warn_of_collapse(const int64_t *counts, int64_t topics, int64_t items)
{
    int64_t first = 0, second = 0;
    FOR_ALL(count, counts, topics) {
        second = greatest(second, least(first, *count));
        first = greatest(first, *count);
    }
    const bool is_one = (double)first >= 0.98 * (double)items;
    if (topics > 2 - is_one && (double)(first + second) >= 0.98 * (double)items)
        warn("the %ld topics have collapsed into %s; raise balance, or lower the rate", topics,
             is_one ? "one" : "two");
}

/* With no labels, so that training and `predict` give the same. */
static void infer_all(step *self, network *net, double alpha, int features, int groups,
                      dense *group_topics)
{
    enum { ROUNDS = 10 };
    const int64_t topics = net->shape.widths[net->shape.layers];
    SCOPED(grouped_items) items =
        grouped_items_of(self, (item_keys){features, groups, NO_KEY, NO_KEY});
    if (!all_ok()) return;
    SCOPED(item_batches) whole = item_batches_of(&items, topics, INT64_MAX);
    SCOPED(inference) found = {alpha};
    deal_batches(&whole, 0);
    const float *inputs = NULL;
    const item_batch batch = open_batch(&whole, 0, &inputs);
    infer_topics(&found, batch, network_forward(net, inputs, batch.items), ROUNDS);
    if (own_extremes(on_device(&found.p, READ), FLOAT32, batch.items * logit_stride(topics), NAN)
            .others)
        fail(STEP_FAILED,
             "the network's results are not finite; lower the rate, or scale the features");
    hand_over_rows(&items, &found.p, &self->values[RESULT]->dense);
    if (!group_topics) return;
    sum_runs(&found, batch);
    SCOPED_MEMORY int64_t *counts = allocate_zeroed(topics, sizeof *counts);
    choose_group_topics(&items, &found, topics, group_topics, counts);
    if (!all_ok()) return;
    comm_sum_elements(counts, topics, MPI_INT64_T);
    warn_of_collapse(counts, topics, items.items.total);
}

static void train(step *self, network *net, list *history)
{
    const argument *given = self->arguments;
    SCOPED(grouped_items) items = grouped_items_of(self, training_keys(self));
    if (!all_ok()) return;
    timers_enter(&self->context->timers, "train");
    const training_settings settings = {
        given[EPOCHS].integer, given[BATCH].set ? given[BATCH].integer : INT64_MAX,
        given[SEED].integer,   given[RATE].real,
        given[ALPHA].real,     given[LABEL_WEIGHT].real,
        given[BALANCE].real};
    set_integer(&self->facts, "resumed_from",
                train_topics(net, &items, settings, self->context, history));
}

static void run(step *self)
{
    SCOPED(network) net =
        network_of(shape_of_network(self, matrix_argument(self, FEATURES).sizes[1]),
                   scramble(self->arguments[SEED].integer));
    SCOPED(list) history = {0};
    if (all_ok()) train(self, &net, &history);
    if (!all_ok()) return;
    set_real(&self->facts, "loss", ((double *)history.items)[history.count - 1]);
    timers_enter(&self->context->timers, "results");
    infer_all(self, &net, self->arguments[ALPHA].real, FEATURES, GROUPS,
              &self->values[GROUP_TOPICS]->dense);
    hand_over_history(self->values[HISTORY], &history);
    store_network(&self->values[MODEL]->record, &net);
    const bool is_done = all_ok();
    for (int k = 0; k <= MODEL; k++) self->values[k]->is_complete = is_done;
}

const operation logistic_lda_operation = {
    .name = "logistic_lda",
    .help = "Find the topics of items that are vectors and come in groups, with or without labels",
    .labels_its_results = true,
    .keys =
        {
            [FEATURES] = {"features", KEY_VALUE, "items by numbers", .kinds = DENSE | SPARSE},
            [GROUPS] = {"groups", KEY_VALUE, "an int64 an item", .kinds = DENSE},
            [TOPICS] = {"topics", KEY_INTEGER, "how many to find", .least = 1, .greatest = 1 << 24},
            [LABELS] = {"labels", KEY_VALUE, "each item's group's topic, or -1 if that is unknown",
                        .optional = true, .kinds = DENSE},
            [TRAIN] = {"train", KEY_VALUE,
                       "1 for the items that are learned from; by default all are",
                       .optional = true, .kinds = DENSE},
            [HIDDEN] = {"hidden", KEY_NUMBERS, "the widths of the hidden layers, if any", "64"},
            [EPOCHS] = {"epochs", KEY_INTEGER, "the passes over the items", "150", .least = 1,
                        .greatest = 1e9},
            [BATCH] = {"batch", KEY_INTEGER, "the items of a step, over all ranks; by default all",
                       .optional = true, .least = 1, .greatest = INFINITY},
            [RATE] = {"rate", KEY_REAL, "Adam's", "0.01", .greatest = INFINITY,
                      .above_least = true},
            [ALPHA] = {"alpha", KEY_REAL, "the prior of a group's topics", "1", .least = 1e-9,
                       .greatest = 1e9},
            [LABEL_WEIGHT] = {"label_weight", KEY_REAL, "as how many items a group's label counts",
                              "200", .greatest = 1e15},
            [BALANCE] = {"balance", KEY_REAL,
                         "the pull toward topics of equal use; 0 with labels, and else 2.5",
                         .optional = true, .greatest = 1e9},
            [SEED] = SEED_KEY,
        },
    .values = {[RESULT] = {"result", "each item's probabilities of the topics", DENSE},
               [GROUP_TOPICS] = {"group_topics", "each group's, by rising id", DENSE},
               [HISTORY] = {"history", "the mean loss of each epoch", DENSE},
               [MODEL] = {"model", "for predict", RECORD, MODEL_RECORD}},
    .facts = {{"loss", "of the last epoch", .type = FACT_REAL},
              {"resumed_from", "the epochs that an earlier run had taken"}},
    .phases = {"setup", "train", "results"},
    .plan = plan,
    .run = run,
};

static void plan_prediction(step *self, const record *model)
{
    const network_shape layers = stored_network_shape(model);
    const shape sizes =
        plan_items(self, (item_keys){PREDICT_FEATURES, PREDICT_GROUPS, NO_KEY, NO_KEY});
    if (failed()) return;
    if (!layers.layers)
        refuse(self, PREDICT_MODEL, "the model has no usable attribute 'widths'");
    else if (layers.widths[0] != sizes.sizes[1])
        refuse(self, PREDICT_FEATURES, "the model takes %s an item, but these have %ld",
               counted(layers.widths[0], "feature").text, sizes.sizes[1]);
    plan_result(self, sizes.sizes[0], &layers);
}

static void predict(step *self, record *model)
{
    SCOPED(network) net = load_network(model);
    const double alpha = model_scalar(self, model, "alpha");
    if (all_ok()) infer_all(self, &net, alpha, PREDICT_FEATURES, PREDICT_GROUPS, NULL);
    set_integer(&self->facts, "resumed_from", 0);
    self->values[RESULT]->is_complete = all_ok();
}

const predictor logistic_lda_predictor = {"logistic_lda", plan_prediction, predict};
