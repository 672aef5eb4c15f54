#include "models/logistic_training.h"

#include "models/item_batches.h"

typedef struct {
    training training;
    training_settings settings;
    item_batches batches;
    inference inference;
    double *means, *sums; /* [topics]: of s over the items, and over a batch's */
    float *pulls;
} trainer;

static void trainer_free(trainer *of)
{
    item_batches_free(&of->batches);
    inference_free(&of->inference);
    optimizer_free(&of->training.optimizer);
    release(of->means);
    release(of->sums);
    release(of->pulls);
}

/* With several batches the mean of s runs on, over an epoch or 1,000 items, whichever is less. */
static void update_pulls(trainer *of, item_batch batch, int64_t all_items)
{
    enum { REMEMBERED_ITEMS = 1000 };
    if (!of->settings.balance) return;
    sum_columns(&of->inference, batch, of->sums);
    if (!all_ok()) return;
    comm_sum_reals(of->sums, batch.topics);
    const double weight = fmin(
        (double)all_items / (double)least(of->batches.items->items.total, REMEMBERED_ITEMS), 1);
    for (int64_t k = 0; k < batch.topics; k++) {
        of->means[k] += weight * (of->sums[k] / (double)all_items - of->means[k]);
        of->pulls[k] =
            (float)(of->settings.balance / ((double)batch.topics * (of->means[k] + 1e-6)));
    }
}

/* Returns this rank's sum of the loss. */
static double take_batch(trainer *of, int64_t index)
{
    enum { ROUNDS = 3 };
    const int64_t all_items =
        least(of->batches.items->items.total - index * of->batches.size, of->batches.size);
    network *net = of->training.net;
    const float *inputs = NULL;
    const item_batch batch = open_batch(&of->batches, index, &inputs);
    float *logits = network_forward(net, inputs, batch.items);
    infer_topics(&of->inference, batch, logits, ROUNDS);
    close_batch(&of->batches, index, &of->inference.p);
    update_pulls(of, batch, all_items);
    const double loss = logit_gradient(&of->inference, batch, logits, of->pulls, all_items);
    network_backward(net, inputs, logits, batch.items);
    optimizer_step(&of->training.optimizer, &net->weights, &net->gradient);
    return loss;
}

static double take_epoch(training *self, uint64_t stream)
{
    trainer *of = (trainer *)self;
    deal_batches(&of->batches, stream);
    double loss = 0;
    for (int64_t index = 0; index < of->batches.count && all_ok(); index++)
        loss += take_batch(of, index);
    return comm_sum_real(loss) / (double)of->batches.items->items.total;
}

static void save(training *self, record *to)
{
    trainer *of = (trainer *)self;
    store_whole(to, "means", FLOAT64, shape_of(1, &of->batches.topics), of->means);
    if (of->batches.count == 1) return;
    SCOPED(buffer) shares = buffer_copy(&of->batches.remembered);
    record_add_parts(to, "shares", FLOAT32, &shares);
}

static void restore(training *self, record *from, int64_t epochs)
{
    (void)epochs;
    trainer *of = (trainer *)self;
    load_whole(from, "means", FLOAT64, shape_of(1, &of->batches.topics), of->means);
    if (of->batches.count == 1) return;
    record_read_parts(from, "shares", FLOAT32, &of->batches.remembered);
    sum_remembered(&of->batches);
}

void train_topics(network *net, grouped_items *items, training_settings settings, step *self,
                  value *history)
{
    const int64_t topics = net->shape.widths[net->shape.layers];
    SCOPED(trainer) own = {{net, &net->weights, {true, settings.rate}, take_epoch, save, restore},
                           settings,
                           item_batches_of(items, topics, settings.batch),
                           {settings.alpha, settings.label_weight},
                           allocate(topics, sizeof(double)),
                           allocate(topics, sizeof(double)),
                           allocate_zeroed(row_stride(topics), sizeof(float))};
    if (!all_ok()) return;
    FOR_ALL(mean, own.means, topics) *mean = 1 / (double)topics;
    take_epochs(&own.training, self, settings.epochs, settings.seed, history);
}
