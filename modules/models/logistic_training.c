#include "models/logistic_training.h"

#include "core/random.h"
#include "models/item_batches.h"
#include "models/model.h"
#include "network/optimizer.h"
#include "network/stored_network.h"

#include <math.h>

typedef struct {
    network *net;
    training_settings settings;
    list *history;
    item_batches batches;
    inference inference;
    optimizer adam;
    double *means, *sums; /* [topics]: of s over the items, and over a batch's */
    float *pulls;
} trainer;

static void trainer_free(trainer *of)
{
    item_batches_free(&of->batches);
    inference_free(&of->inference);
    optimizer_free(&of->adam);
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
    const float *inputs = NULL;
    const item_batch batch = open_batch(&of->batches, index, &inputs);
    float *logits = network_forward(of->net, inputs, batch.items);
    infer_topics(&of->inference, batch, logits, ROUNDS);
    close_batch(&of->batches, index, &of->inference.p);
    update_pulls(of, batch, all_items);
    const double loss = logit_gradient(&of->inference, batch, logits, of->pulls, all_items);
    network_backward(of->net, inputs, logits, batch.items);
    optimizer_step(&of->adam, &of->net->weights, &of->net->gradient);
    return loss;
}

static const char *const whole_names[] = {"weights", "mean_gradient", "mean_square"};

static buffer *whole_array(trainer *of, int k)
{
    return k ? &of->adam.moments[k - 1] : &of->net->weights;
}

static void pause_if_asked(trainer *of, context *run)
{
    const pause_request request = should_pause(run);
    if (request == GO_ON) return;
    SCOPED(record) saved = {0};
    set_integer(&saved.scalars, "epochs", of->history->count);
    save_history(&saved, of->history);
    store_whole(&saved, "means", FLOAT64, shape_of(1, &of->batches.topics), of->means);
    for (int k = 0; k < COUNT_OF(whole_names); k++)
        store_whole(&saved, whole_names[k], FLOAT32, shape_of(1, &of->net->weights.count),
                    on_host(whole_array(of, k), READ));
    SCOPED(buffer) shares =
        of->batches.count > 1 ? buffer_copy(&of->batches.remembered) : (buffer){0};
    if (of->batches.count > 1) record_add_parts(&saved, "shares", FLOAT32, &shares);
    pause_with(run, request, &saved,
               phrase_of("%ld of %ld epochs", of->history->count, of->settings.epochs).text);
}

static void restore(trainer *of, record *saved)
{
    const int64_t *done = find_attribute(&saved->scalars, "epochs", ATTRIBUTE_INTEGER);
    if (!done || *done < 1 || *done >= of->settings.epochs)
        fail(BAD_INPUT, "the saved state is not that of this training");
    if (!all_ok() || !done) return;
    *of->history = restore_history(saved, *done);
    of->adam.steps = *done * of->batches.count;
    load_whole(saved, "means", FLOAT64, shape_of(1, &of->batches.topics), of->means);
    FOR_ALL(moment, of->adam.moments, 2) *moment = buffer_of(of->net->weights.count, sizeof(float));
    for (int k = 0; k < COUNT_OF(whole_names); k++)
        load_whole(saved, whole_names[k], FLOAT32, shape_of(1, &of->net->weights.count),
                   on_host(whole_array(of, k), WRITE));
    if (of->batches.count == 1) return;
    record_read_parts(saved, "shares", FLOAT32, &of->batches.remembered);
    sum_remembered(&of->batches);
}

int64_t train_topics(network *net, grouped_items *items, training_settings settings, context *run,
                     list *history)
{
    const int64_t topics = net->shape.widths[net->shape.layers];
    SCOPED(trainer) own = {net,
                           settings,
                           history,
                           item_batches_of(items, topics, settings.batch),
                           {settings.alpha, settings.label_weight},
                           {true, settings.rate},
                           allocate(topics, sizeof(double)),
                           allocate(topics, sizeof(double)),
                           allocate_zeroed(logit_stride(topics), sizeof(float))};
    if (!all_ok()) return 0;
    FOR_ALL(mean, own.means, topics) *mean = 1 / (double)topics;
    if (run->restored_state) restore(&own, run->restored_state);
    const int64_t first = history->count;
    for (int64_t epoch = first; epoch < settings.epochs && all_ok(); epoch++) {
        deal_batches(&own.batches, random_bits(~scramble(settings.seed), epoch));
        double loss = 0;
        for (int64_t index = 0; index < own.batches.count && all_ok(); index++)
            loss += take_batch(&own, index);
        loss = comm_sum_real(loss) / (double)items->items.total;
        LIST_APPEND(history, double, loss);
        if (!isfinite(loss))
            fail(STEP_FAILED,
                 "the loss is not finite in epoch %ld; lower the rate, or scale the features",
                 epoch + 1);
        report_progress(run, "epoch %ld of %ld, loss %.4g", epoch + 1, settings.epochs, loss);
        if (all_ok() && epoch + 1 < settings.epochs) pause_if_asked(&own, run);
    }
    return first;
}
