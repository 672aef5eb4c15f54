/* The operation `gnn`, and its part of `predict`. */
#include "core/random.h"
#include "models/graph_layers.h"
#include "models/training.h"
#include "network/stored_network.h"
#include "ordering/graph.h"
#include "sparse/operands.h"

enum {
    GRAPH,
    FEATURES,
    LABELS,
    TRAIN,
    LAYER,
    HIDDEN,
    EPOCHS,
    RATE,
    DROPOUT,
    DECAY,
    RENUMBERING,
    SEED
};
enum { RESULT, ORDER, HISTORY, MODEL };
enum { GCN, GIN };

#define IS_NORMALIZED "is_normalized"

/* Every rank has the whole graph for a while, four times over. */
static void plan_graph(step *self, int graph, int features, const network_shape *layers)
{
    const sparse matrix = square_operand(self, graph);
    const value *given = self->arguments[features].value;
    const shape sizes = matrix_argument(self, features);
    if (!failed() && matrix.rows != sizes.sizes[0])
        refuse(self, features, "the graph has %s, but the features have %s",
               counted(matrix.rows, "node").text, counted(sizes.sizes[0], "row").text);
    if (!failed() && matrix.rows > MOST_VERTICES)
        refuse(self, graph, "a graph may have 2^29 nodes at most");
    const double nodes = (double)matrix.rows, own = nodes / self->ranks;
    const double feature_bytes =
        given->kind == SPARSE ? 28 * given->sparse.planned_entries : 8 * (double)shape_count(sizes);
    self->workspace_bytes = fmax(16 * matrix.planned_entries + 80 * nodes,
                                 2 * training_bytes(layers, own) + feature_bytes / self->ranks) +
                            8 * matrix.planned_entries / self->ranks;
}

static network_shape shape_of_layers(step *self, int64_t classes)
{
    network_shape made =
        shape_of_network(self, HIDDEN, matrix_argument(self, FEATURES).sizes[1], classes);
    made.lacks_biases = true;
    return made;
}

static void plan(step *self)
{
    const int64_t nodes = plan_items(self, FEATURES, NULL, 0).sizes[0];
    const network_shape layers = shape_of_layers(self, 0);
    if (!failed()) plan_graph(self, GRAPH, FEATURES, &layers);
    if (!failed()) plan_items(self, FEATURES, (int[]){LABELS, TRAIN}, 2);
    plan_outputs(&self->values[RESULT]->dense, nodes, &layers);
    self->values[ORDER]->dense = (dense){INT64, {1, {nodes}}};
    attributes *model =
        plan_training(self, HISTORY, MODEL, self->arguments[EPOCHS].integer, &layers);
    set_integer(model, IS_NORMALIZED, self->arguments[LAYER].integer == GCN);
}

typedef struct {
    training training;
    graph_network *layers;
    double dropped_share;
    int64_t labelled;
    buffer labels; /* int32_t [own nodes] */
    output_room outputs;
} gnn_trainer;

static void gnn_trainer_free(gnn_trainer *of)
{
    optimizer_free(&of->training.optimizer);
    buffer_free(&of->labels);
    output_room_free(&of->outputs);
}

static double take_epoch(training *self, uint64_t stream)
{
    gnn_trainer *of = (gnn_trainer *)self;
    const double loss =
        cross_entropy(&of->outputs, graph_forward(of->layers, stream, of->dropped_share),
                      on_device(&of->labels, READ), NULL, 1 / (float)of->labelled);
    graph_backward(of->layers, of->dropped_share);
    optimizer_step(&self->optimizer, &self->net->weights, &self->net->gradient);
    return comm_sum_real(loss) / (double)of->labelled;
}

static void train(step *self, graph_network *layers, const int64_t *labels, int64_t labelled)
{
    const argument *given = self->arguments;
    network *net = layers->net;
    const optimizer adam = {true, given[RATE].real, .decay = given[DECAY].real,
                            net->weights.count - part_of_layer(&net->shape, DATA_PARALLEL, 0).end};
    const range own = layers->graph.nodes.own;
    SCOPED(gnn_trainer) trainer = {{net, &net->weights, adam, take_epoch},
                                   layers,
                                   given[DROPOUT].real,
                                   labelled,
                                   buffer_of(own.count, sizeof(int32_t))};
    int32_t *own_labels = on_host(&trainer.labels, WRITE);
    for (int64_t i = 0; i < own.count && !failed(); i++)
        own_labels[i] = (int32_t)labels[layers->graph.order[own.first + i]];
    set_real(&self->facts, "seconds_per_epoch",
             take_epochs(&trainer.training, self, given[EPOCHS].integer, given[SEED].integer,
                         self->values[HISTORY]));
}

static void hand_over_classes(graph_network *from, dense *to)
{
    SCOPED(output_room) room = {0};
    output_rows found = graph_forward(from, 0, 0);
    softmax(&room, found);
    found.outputs = on_device(&room.s, READ);
    plan_outputs(to, from->graph.nodes.total, &from->net->shape);
    hand_over_rows(from->graph.order + from->graph.nodes.own.first, found, to);
}

static void run(step *self)
{
    const argument *given = self->arguments;
    int64_t classes = 0, labelled = 0;
    SCOPED_MEMORY int64_t *labels = training_labels(self, LABELS, TRAIN, &classes, &labelled);
    if (!all_ok()) return;
    SCOPED(network) net = network_of(shape_of_layers(self, classes), scramble(given[SEED].integer));
    const graph_use use = {(renumbering)given[RENUMBERING].integer, given[LAYER].integer == GCN,
                           .sum_count = 2 * net.shape.layers * given[EPOCHS].integer};
    SCOPED(graph_network) layers = graph_network_of(self, GRAPH, FEATURES, &net, use);
    if (all_ok()) train(self, &layers, labels, labelled);
    if (!all_ok()) return;
    hand_over_classes(&layers, &self->values[RESULT]->dense);
    hand_over_whole(&self->values[ORDER]->dense, layers.graph.order);
    store_network(&self->values[MODEL]->record, &net);
    complete_values(self);
}

const operation gnn_operation = {
    .name = "gnn",
    .help = "Train a graph neural network to classify a graph's nodes",
    .labels_its_results = true,
    .keys =
        {
            [GRAPH] =
                {"graph", KEY_VALUE,
                 "a square matrix, whose pattern is taken as undirected and without its diagonal",
                 .kinds = DENSE | SPARSE},
            [FEATURES] = FEATURES_KEY,
            [LABELS] = {"labels", KEY_VALUE, "each node's class from 0, or -1 if that is unknown",
                        .kinds = DENSE},
            [TRAIN] = TRAIN_KEY,
            [LAYER] = {"layer", KEY_CHOICE, "gcn scales its sums by the degrees, and gin does not",
                       "gcn", .choices = (const char *const[]){"gcn", "gin", NULL}},
            [HIDDEN] = HIDDEN_KEY("16"),
            [EPOCHS] = EPOCHS_KEY("200"),
            [RATE] = RATE_KEY("0.01"),
            [DROPOUT] = {"dropout", KEY_REAL,
                         "the share of each layer's inputs that is dropped in training", "0.5",
                         .greatest = 0.99},
            [DECAY] = DECAY_KEY("of the first layer's weights"),
            [RENUMBERING] = {"renumber", KEY_CHOICE,
                             "whether to number the nodes by their communities", "auto",
                             .choices = (const char *const[]){"auto", "true", "false", NULL}},
            [SEED] = SEED_KEY,
        },
    .values = {[RESULT] = {"result", "each node's probabilities of the classes", DENSE},
               [ORDER] = {"order", "the user's number for the node that it put k-th", DENSE},
               [HISTORY] = HISTORY_VALUE,
               [MODEL] = MODEL_VALUE},
    .facts = {TRAINING_FACTS, {"seconds_per_epoch", "their mean", .type = FACT_REAL}},
    .phases = {"setup", "renumber", "train", "results"},
    .plan = plan,
    .run = run,
};

static void plan_prediction(step *self, const record *model)
{
    const network_shape layers =
        plan_stored_network(self, model, plan_items(self, PREDICT_FEATURES, NULL, 0), true);
    if (failed()) return;
    if (self->arguments[PREDICT_GRAPH].set)
        plan_graph(self, PREDICT_GRAPH, PREDICT_FEATURES, &layers);
    else
        refuse(self, PREDICT_MODEL, "a model of gnn needs the key 'graph' too");
}

static void predict(step *self, record *model)
{
    const graph_use use = {KEEP_NUMBERS, model_count(self, model, IS_NORMALIZED, 0, 1)};
    SCOPED(network) net = network_to_predict(self, model);
    if (!all_ok()) return;
    SCOPED(graph_network) layers =
        graph_network_of(self, PREDICT_GRAPH, PREDICT_FEATURES, &net, use);
    if (all_ok()) hand_over_classes(&layers, &self->values[0]->dense);
}

const predictor gnn_predictor = {"gnn", plan_prediction, predict, .takes_graph = true};
