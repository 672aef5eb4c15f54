/* The operation `mlp`, and its part of `predict`. */
#include "core/random.h"
#include "models/mlp_training.h"
#include "network/stored_network.h"

#include <string.h>

enum {
    FEATURES,
    LABELS,
    TRAIN,
    HIDDEN,
    EPOCHS,
    BATCH,
    RATE,
    MOMENTUM,
    DECAY,
    PARALLEL,
    WEIGHT_BYTES,
    THRESHOLD,
    INTERVAL,
    SEED
};
enum { RESULT, HISTORY, MODEL, LAYER_BYTES };
enum { ADAPTIVE = 0, ROWS_AT_ONCE = 2048 };

#define IS_REGRESSION "is_regression"

static bool is_regression(const step *self)
{
    return self->arguments[LABELS].value->dense.type != INT64;
}

static parallelism parallelism_of(const step *self)
{
    return self->ranks > 1 ? (parallelism)self->arguments[PARALLEL].integer : DATA_PARALLEL;
}

static bool adapts(const step *self)
{
    return self->arguments[WEIGHT_BYTES].set && self->arguments[WEIGHT_BYTES].integer == ADAPTIVE;
}

static double feature_bytes(shape features)
{
    return 4 * (double)features.sizes[0] * (double)input_stride(features.sizes[1]);
}

static void plan(step *self)
{
    const argument *given = self->arguments;
    const shape sizes =
        plan_items(self, FEATURES, (int[]){TRAIN, is_regression(self) ? NO_KEY : LABELS}, 2);
    const shape targets =
        is_regression(self) ? matrix_argument(self, LABELS) : (shape){2, {sizes.sizes[0]}};
    if (!failed() && (targets.sizes[0] != sizes.sizes[0] || targets.sizes[1] > WIDEST_LAYER))
        refuse(self, LABELS, "labels needs a row for each of the %ld items, but '%s' is %s",
               sizes.sizes[0], given[LABELS].text, value_text(given[LABELS].value).text);
    if (!failed() && !adapts(self) && (given[INTERVAL].set || given[THRESHOLD].real))
        refuse(self, given[INTERVAL].set ? INTERVAL : THRESHOLD,
               "interval and threshold need weight_bytes: adaptive");
    const network_shape layers = shape_of_network(self, HIDDEN, sizes.sizes[1], targets.sizes[1]);
    if (failed()) return;
    plan_outputs(&self->values[RESULT]->dense, sizes.sizes[0], &layers);
    self->values[LAYER_BYTES]->dense = (dense){INT64, {2, {given[EPOCHS].integer, layers.layers}}};
    if (!given[WEIGHT_BYTES].set) self->values[LAYER_BYTES]->kind = NO_VALUE;
    attributes *model = plan_training(self, HISTORY, MODEL, given[EPOCHS].integer, &layers);
    set_integer(model, IS_REGRESSION, is_regression(self));
    self->workspace_bytes =
        training_bytes(
            &layers, (double)least(greatest(given[BATCH].integer, ROWS_AT_ONCE), sizes.sizes[0])) +
        24 * (double)sizes.sizes[0] +
        feature_bytes(sizes) / (parallelism_of(self) == DATA_PARALLEL ? self->ranks : 1);
    self->note =
        phrase_of("plan: %s", is_regression(self) ? "regression, since the labels are reals"
                                                  : "classification, since the labels are int64");
}

/* Collective. From each rank's even share of the rows to all of them. */
static void share_rows(buffer *rows, int64_t stride, const partition *even)
{
    SCOPED(buffer) own = buffer_take(rows);
    *rows = buffer_of(even->total * stride, sizeof(float));
    float *all = on_host(rows, WRITE);
    const float *given = on_host(&own, READ);
    if (!all_ok()) return;
    memcpy(all + even->own.first * stride, given, buffer_bytes(&own));
    comm_share_parts(all, even->own, stride * sizeof *all);
}

/* Returns the outputs of an item. */
static int64_t take_examples(step *self, examples *to)
{
    const shape sizes = matrix_argument(self, FEATURES);
    const bool regresses = is_regression(self), holds_all = parallelism_of(self) != DATA_PARALLEL;
    int64_t outputs = regresses ? matrix_argument(self, LABELS).sizes[1] : 0, labelled = 0;
    SCOPED_MEMORY int64_t *marks = regresses ? training_marks(self, TRAIN) : NULL;
    SCOPED_MEMORY int64_t *labels =
        regresses ? NULL : training_labels(self, LABELS, TRAIN, &outputs, &labelled);
    SCOPED_MEMORY int64_t *items = allocate(sizes.sizes[0], sizeof *items);
    if (!all_ok()) return 0;
    for (int64_t i = 0; i < sizes.sizes[0]; i++)
        if (labels ? labels[i] != NO_LABEL : !marks || marks[i]) items[to->total++] = i;
    const partition even = even_partition(to->total);
    to->held = holds_all ? (range){0, to->total} : even.own;
    to->features = rows_in_order(self, FEATURES, (item_order){items, &even}, true);
    if (holds_all) share_rows(&to->features, input_stride(sizes.sizes[1]), &even);
    if (!labels) {
        to->targets = rows_in_order(self, LABELS, (item_order){items, &even}, false);
        if (holds_all) share_rows(&to->targets, row_stride(outputs), &even);
        return outputs;
    }
    to->labels = buffer_of(to->held.count, sizeof(int32_t));
    int32_t *own = on_host(&to->labels, WRITE);
    for (int64_t i = 0; i < to->held.count && !failed(); i++)
        own[i] = (int32_t)labels[items[to->held.first + i]];
    return outputs;
}

static buffer own_features(step *self, int key)
{
    const partition even = even_partition(matrix_argument(self, key).sizes[0]);
    return rows_in_order(self, key, (item_order){NULL, &even}, true);
}

/* A few rows at a time, so that the hidden layers take little memory. */
static void hand_over_outputs(network *net, buffer *features, bool regresses, dense *to)
{
    const int64_t rows = own_share(to->shape.sizes[0]).count, width = to->shape.sizes[1],
                  stride = row_stride(width);
    const float *inputs = on_device(features, READ);
    SCOPED(buffer) all = buffer_of(rows * stride, sizeof(float));
    SCOPED(output_room) room = {0};
    float *outputs = on_device(&all, WRITE);
    for (int64_t first = 0; first < rows && !failed(); first += ROWS_AT_ONCE) {
        const int64_t count = least(rows - first, ROWS_AT_ONCE);
        float *found =
            network_forward(net, inputs + first * input_stride(net->shape.widths[0]), count);
        if (!regresses)
            softmax(&room, (output_rows){found, count, width}), found = on_device(&room.s, READ);
        FOR_EACH(i, count * stride) outputs[first * stride + i] = found[i];
    }
    hand_over_rows(NULL, (output_rows){outputs, rows, width}, to);
}

static void hand_over_transfer(step *self, mlp_trainer *from)
{
    set_integer(&self->facts, "weight_bytes_sent", comm_sum(from->transfer.sent));
    if (!from->transfer.net) return;
    send_weights(&from->transfer);
    hand_over_whole(&self->values[LAYER_BYTES]->dense, from->layer_bytes.items);
}

/* It leaves the network whole, with the weights that the device last had. */
static void train(step *self, network *net)
{
    const argument *given = self->arguments;
    SCOPED(mlp_trainer) trainer = {0};
    const int64_t outputs = take_examples(self, &trainer.examples);
    if (!all_ok()) return;
    trainer.batch = least(given[BATCH].integer, trainer.examples.total);
    *net = network_of(
        shape_of_network(self, HIDDEN, matrix_argument(self, FEATURES).sizes[1], outputs),
        scramble(given[SEED].integer));
    const parallelism how = parallelism_of(self);
    network_split(net, how, trainer.batch);
    set_integer(&self->facts, "collectives",
                self->ranks == 1
                    ? 0
                    : count_collectives(&net->shape, how) + (adapts(self) && how != DATA_PARALLEL));
    const transfer_settings transfer = {given[WEIGHT_BYTES].integer,
                                        given[INTERVAL].set
                                            ? given[INTERVAL].integer
                                            : divide_up(trainer.examples.total, trainer.batch),
                                        given[THRESHOLD].real};
    begin_mlp_training(
        &trainer, net,
        (optimizer){false, given[RATE].real, given[MOMENTUM].real, given[DECAY].real},
        given[WEIGHT_BYTES].set ? &transfer : NULL);
    take_epochs(&trainer.training, self, given[EPOCHS].integer, given[SEED].integer,
                self->values[HISTORY]);
    if (all_ok()) hand_over_transfer(self, &trainer);
    if (all_ok()) network_join(net);
}

static void run(step *self)
{
    /* First, so that a bad feature of any item is refused before the training. */
    SCOPED(buffer) features = own_features(self, FEATURES);
    SCOPED(network) net = {0};
    if (all_ok()) train(self, &net);
    if (!all_ok()) return;
    dense *result = &self->values[RESULT]->dense;
    plan_outputs(result, matrix_argument(self, FEATURES).sizes[0], &net.shape);
    hand_over_outputs(&net, &features, is_regression(self), result);
    store_network(&self->values[MODEL]->record, &net);
    complete_values(self);
}

const operation mlp_operation = {
    .name = "mlp",
    .help = "Train a multilayer perceptron, to classify items or to fit numbers",
    .labels_its_results = true,
    .keys =
        {
            [FEATURES] = FEATURES_KEY,
            [LABELS] =
                {"labels", KEY_VALUE,
                 "int64 classes from 0, with -1 for unknown; or reals to fit, one or a row an item",
                 .kinds = DENSE},
            [TRAIN] = TRAIN_KEY,
            [HIDDEN] = HIDDEN_KEY("[128, 128]"),
            [EPOCHS] = EPOCHS_KEY("30"),
            [BATCH] = {"batch", KEY_INTEGER, "the items of a step, over all ranks", "32",
                       .least = 1, .greatest = INFINITY},
            [RATE] = RATE_KEY("0.05"),
            [MOMENTUM] = {"momentum", KEY_REAL, "the share of a step that is repeated in the next",
                          "0.9", .greatest = 1},
            [DECAY] = DECAY_KEY("of all weights"),
            [PARALLEL] = {"parallel", KEY_CHOICE,
                          "what the ranks share: a batch's items, or the neurons of hidden layers",
                          "data",
                          .choices =
                              (const char *const[]){"data", "every-layer", "alternate", NULL}},
            [WEIGHT_BYTES] = {"weight_bytes", KEY_CHOICE,
                              "the host keeps the weights, and sends so many bytes of each",
                              .optional = true,
                              .choices =
                                  (const char *const[]){"adaptive", "1", "2", "3", "4", NULL}},
            [THRESHOLD] = {"threshold", KEY_REAL,
                           "for adaptive: a layer stalls in a batch if its norm grows by less than "
                           "this share",
                           "0", .least = -1, .greatest = 1},
            [INTERVAL] = {"interval", KEY_INTEGER,
                          "the stalls that earn a layer a byte; by default an epoch's batches",
                          .optional = true, .least = 1, .greatest = INFINITY},
            [SEED] = SEED_KEY,
        },
    .values = {[RESULT] = {"result",
                           "each item's probabilities of the classes, or its fitted numbers",
                           DENSE},
               [HISTORY] = HISTORY_VALUE,
               [MODEL] = MODEL_VALUE,
               [LAYER_BYTES] = {"layer_bytes", "with weight_bytes, each layer's after each epoch",
                                DENSE}},
    .facts = {TRAINING_FACTS,
              {"collectives", "that carry a batch's data"},
              {"weight_bytes_sent", "over all batches and ranks, without biases"}},
    .phases = {"setup", "train", "results"},
    .plan = plan,
    .run = run,
};

static void plan_prediction(step *self, const record *model)
{
    const shape sizes = plan_items(self, PREDICT_FEATURES, NULL, 0);
    const network_shape layers = plan_stored_network(self, model, sizes, false);
    self->workspace_bytes =
        training_bytes(&layers, ROWS_AT_ONCE) / 2 + feature_bytes(sizes) / self->ranks;
}

static void predict(step *self, record *model)
{
    const bool regresses = model_count(self, model, IS_REGRESSION, 0, 1);
    SCOPED(network) net = network_to_predict(self, model);
    if (!all_ok()) return;
    SCOPED(buffer) features = own_features(self, PREDICT_FEATURES);
    if (all_ok()) hand_over_outputs(&net, &features, regresses, &self->values[0]->dense);
}

const predictor mlp_predictor = {"mlp", plan_prediction, predict};
