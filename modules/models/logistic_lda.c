/* The operation `logistic_lda`, and its part of `predict`. */
#include "core/random.h"
#include "models/item_batches.h"
#include "models/logistic_training.h"
#include "network/stored_network.h"
#include "ranks/log.h"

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

static network_shape shape_of_layers(step *self)
{
    return shape_of_network(self, HIDDEN, matrix_argument(self, FEATURES).sizes[1],
                            self->arguments[TOPICS].integer);
}

static void plan_workspace(step *self, int64_t items, const network_shape *layers)
{
    const double own = (double)items / self->ranks;
    self->workspace_bytes = training_bytes(layers, own) + 56 * (double)items +
                            own * (double)(4 * input_stride(layers->widths[0]) +
                                           20 * row_stride(layers->widths[layers->layers]));
}

static void plan(step *self)
{
    argument *given = self->arguments;
    const shape sizes = plan_items(self, FEATURES, (int[]){GROUPS, LABELS, TRAIN}, 3);
    const network_shape layers = shape_of_layers(self);
    if (failed()) return;
    if (!given[BALANCE].set) given[BALANCE] = (argument){true, .real = given[LABELS].set ? 0 : 2.5};
    plan_outputs(&self->values[RESULT]->dense, sizes.sizes[0], &layers);
    plan_workspace(self, sizes.sizes[0], &layers);
    attributes *model = plan_training(self, HISTORY, MODEL, given[EPOCHS].integer, &layers);
    set_real(model, "alpha", given[ALPHA].real);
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
        const double *own = sums + group * row_stride(topics);
        int64_t best = 0;
        for (int64_t k = 1; k < topics; k++)
            if (own[k] > own[best]) best = k;
        counts[chosen[group] = best] += starts[group + 1] - starts[group];
    }
}

/* The 1 or 2 topics that hold 98% of the items; or else all. */
static int64_t topics_in_use(const int64_t *counts, int64_t topics)
{
    int64_t first = 0, second = 0, all = 0;
    FOR_ALL(count, counts, topics) {
        second = greatest(second, least(first, *count));
        first = greatest(first, *count);
        all += *count;
    }
    if (!all || (double)(first + second) < 0.98 * (double)all) return topics;
    return (double)first < 0.98 * (double)all ? 2 : 1;
}

/* With no labels, so that training and `predict` give the same. Returns the topics in use, if it is
 * asked for the groups'. */
static int64_t infer_all(step *self, network *net, double alpha, grouped_items *items,
                         dense *group_topics)
{
    enum { ROUNDS = 10 };
    const int64_t topics = net->shape.widths[net->shape.layers];
    SCOPED(item_batches) whole = item_batches_of(items, topics, INT64_MAX);
    SCOPED(inference) found = {alpha};
    deal_batches(&whole, 0);
    const float *inputs = NULL;
    const item_batch batch = open_batch(&whole, 0, &inputs);
    infer_topics(&found, batch, network_forward(net, inputs, batch.items), ROUNDS);
    hand_over_rows(on_host(&items->origins, READ),
                   (output_rows){on_device(&found.p, READ), batch.items, topics},
                   &self->values[RESULT]->dense);
    if (!group_topics) return topics;
    sum_runs(&found, batch);
    SCOPED_MEMORY int64_t *counts = allocate_zeroed(topics, sizeof *counts);
    choose_group_topics(items, &found, topics, group_topics, counts);
    if (!all_ok()) return topics;
    comm_sum_elements(counts, topics, MPI_INT64_T);
    return topics_in_use(counts, topics);
}

/* Warns of labels that cannot do their work. Returns the topics that they lead one to expect. */
static int64_t study_labels(step *self, grouped_items *items)
{
    const argument *given = self->arguments;
    const int64_t topics = given[TOPICS].integer, *starts = on_host(&items->group_starts, READ);
    const int32_t *labels = on_host(&items->labels, READ);
    SCOPED_MEMORY int64_t *counts = allocate_zeroed(topics, sizeof *counts);
    if (!all_ok() || !given[LABELS].set) return least(topics, items->groups.total);
    int64_t largest = 0, unlabelled = 0;
    for (int64_t group = 0; group < items->labels.count; group++) {
        if (labels[group] == NO_LABEL) continue;
        counts[labels[group]] += starts[group + 1] - starts[group];
        largest = greatest(largest, starts[group + 1] - starts[group]);
    }
    comm_sum_elements(counts, topics, MPI_INT64_T);
    largest = comm_max(largest);
    if (2 * (double)largest > given[LABEL_WEIGHT].real)
        warn("a group of %ld items can outvote its label; raise label_weight to about %ld", largest,
             10 * largest);
    FOR_ALL(count, counts, topics) unlabelled += !*count;
    if (unlabelled && !given[BALANCE].real)
        warn("%ld of the %ld topics are no group's label, and go unused unless balance is set",
             unlabelled, topics);
    return topics_in_use(counts, topics);
}

/* Returns the topics that should be in use. */
static int64_t train(step *self, network *net)
{
    const argument *given = self->arguments;
    SCOPED(grouped_items) items =
        grouped_items_of(self, (item_keys){FEATURES, GROUPS, LABELS, TRAIN, given[TOPICS].integer});
    if (!all_ok()) return 0;
    const int64_t expected = study_labels(self, &items);
    const training_settings settings = {
        given[EPOCHS].integer, given[BATCH].set ? given[BATCH].integer : INT64_MAX,
        given[SEED].integer,   given[RATE].real,
        given[ALPHA].real,     given[LABEL_WEIGHT].real,
        given[BALANCE].real};
    train_topics(net, &items, settings, self, self->values[HISTORY]);
    return expected;
}

static void run(step *self)
{
    SCOPED(network) net =
        network_of(shape_of_layers(self), scramble(self->arguments[SEED].integer));
    SCOPED(grouped_items) all =
        grouped_items_of(self, (item_keys){FEATURES, GROUPS, NO_KEY, NO_KEY});
    const int64_t expected = all_ok() ? train(self, &net) : 0;
    if (!all_ok()) return;
    const int64_t used = infer_all(self, &net, self->arguments[ALPHA].real, &all,
                                   &self->values[GROUP_TOPICS]->dense);
    if (used < expected)
        warn("the %ld topics have collapsed into %s; raise balance, or lower the rate",
             self->arguments[TOPICS].integer, used == 1 ? "one" : "two");
    store_network(&self->values[MODEL]->record, &net);
    complete_values(self);
}

const operation logistic_lda_operation = {
    .name = "logistic_lda",
    .help = "Find the topics of items that are vectors and come in groups, with or without labels",
    .labels_its_results = true,
    .keys =
        {
            [FEATURES] = FEATURES_KEY,
            [GROUPS] = {"groups", KEY_VALUE, "an int64 an item", .kinds = DENSE},
            [TOPICS] = {"topics", KEY_INTEGER, "how many to find", .least = 1,
                        .greatest = WIDEST_LAYER},
            [LABELS] = {"labels", KEY_VALUE, "each item's group's topic, or -1 if that is unknown",
                        .optional = true, .kinds = DENSE},
            [TRAIN] = TRAIN_KEY,
            [HIDDEN] = HIDDEN_KEY("64"),
            [EPOCHS] = EPOCHS_KEY("150"),
            [BATCH] = {"batch", KEY_INTEGER, "the items of a step, over all ranks; by default all",
                       .optional = true, .least = 1, .greatest = INFINITY},
            [RATE] = RATE_KEY("0.01"),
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
               [HISTORY] = HISTORY_VALUE,
               [MODEL] = MODEL_VALUE},
    .facts = {TRAINING_FACTS},
    .phases = {"setup", "train", "results"},
    .plan = plan,
    .run = run,
};

static void plan_prediction(step *self, const record *model)
{
    const shape sizes = plan_items(self, PREDICT_FEATURES, (int[]){PREDICT_GROUPS}, 1);
    const network_shape layers = plan_stored_network(self, model, sizes, false);
    plan_workspace(self, sizes.sizes[0], &layers);
}

static void predict(step *self, record *model)
{
    const double alpha = model_scalar(self, model, "alpha");
    SCOPED(network) net = network_to_predict(self, model);
    if (!all_ok()) return;
    SCOPED(grouped_items) items =
        grouped_items_of(self, (item_keys){PREDICT_FEATURES, PREDICT_GROUPS, NO_KEY, NO_KEY});
    if (all_ok()) infer_all(self, &net, alpha, &items, NULL);
}

const predictor logistic_lda_predictor = {"logistic_lda", plan_prediction, predict,
                                          .takes_groups = true};
