#include "models/training.h"

#include "core/random.h"
#include "network/stored_network.h"

network_shape shape_of_network(step *self, int hidden, int64_t features, int64_t outputs)
{
    const argument *given = &self->arguments[hidden];
    network_shape made = {least(given->name_count + 1, MOST_LAYERS), {features}};
    if (given->name_count >= MOST_LAYERS)
        refuse(self, hidden, "there may be %d hidden layers at most", MOST_LAYERS - 1);
    for (int k = 0; k < given->name_count && !failed(); k++) {
        const char *end = scan_integer(given->names[k], &made.widths[k + 1]);
        if (!end || *end || made.widths[k + 1] < 1 || made.widths[k + 1] > WIDEST_LAYER)
            refuse(self, hidden, "a layer's width is a whole number from 1 to 2^24, not '%s'",
                   given->names[k]);
    }
    made.widths[made.layers] = outputs;
    return made;
}

void plan_outputs(dense *result, int64_t items, const network_shape *layers)
{
    const int64_t width = layers->widths[layers->layers];
    *result = (dense){FLOAT64, width ? (shape){2, {items, width}} : (shape){0}};
}

attributes *plan_training(step *self, int history, int model, int64_t epochs,
                          const network_shape *layers)
{
    self->values[history]->dense = (dense){FLOAT64, {1, {epochs}}};
    record *made = &self->values[model]->record;
    set_text(&made->scalars, MODEL_MAKER, self->op->name);
    describe_network(made, layers);
    return &made->scalars;
}

network_shape plan_stored_network(step *self, const record *model, shape features,
                                  bool has_no_biases)
{
    const network_shape layers = stored_network_shape(model);
    const bool is_vector = value_shape(self->arguments[PREDICT_FEATURES].value).axes == 1;
    if (failed()) return layers;
    if (!layers.layers)
        refuse(self, PREDICT_MODEL, "the model has no usable attribute 'widths'");
    else if (layers.lacks_biases != has_no_biases)
        refuse(self, PREDICT_MODEL, "the model's attribute 'has_biases' is not that of its kind");
    else if (layers.widths[0] != features.sizes[1])
        refuse(self, PREDICT_FEATURES, "the model takes %s an item, but these have %ld%s",
               counted(layers.widths[0], "feature").text, features.sizes[1],
               is_vector ? ": a vector is one column, so write x[None, :] for one item" : "");
    plan_outputs(&self->values[0]->dense, features.sizes[0], &layers);
    return layers;
}

network network_to_predict(step *self, record *model)
{
    network made = load_network(model);
    plan_outputs(&self->values[0]->dense, matrix_argument(self, PREDICT_FEATURES).sizes[0],
                 &made.shape);
    set_integer(&self->facts, "resumed_from", 0);
    return made;
}

/* They are saved whole, so that any ranks can take them up. */
static const char *const array_names[] = {"weights", "mean_gradient", "mean_square"};

static buffer *array_at(training *of, int k)
{
    return k ? &of->optimizer.moments[k - 1] : of->weights;
}

static void pause_if_asked(training *of, context *run, const list *history, int64_t epochs)
{
    const pause_request request = should_pause(run);
    if (request == GO_ON) return;
    SCOPED(record) saved = {0};
    set_integer(&saved.scalars, "epochs", history->count);
    set_integer(&saved.scalars, "steps", of->optimizer.steps);
    save_history(&saved, history);
    for (int k = 0; k <= moment_count(&of->optimizer); k++) {
        SCOPED(buffer) whole =
            whole_weights(&of->net->shape, of->net->parallelism, array_at(of, k));
        store_whole(&saved, array_names[k], FLOAT32, shape_of(1, &whole.count),
                    on_host(&whole, READ));
    }
    if (of->save) of->save(of, &saved);
    pause_with(run, request, &saved, phrase_of("%ld of %ld epochs", history->count, epochs).text);
}

/* Returns the history. */
static list restore(training *of, record *saved, int64_t epochs)
{
    const int64_t *done = find_attribute(&saved->scalars, "epochs", ATTRIBUTE_INTEGER),
                  *steps = find_attribute(&saved->scalars, "steps", ATTRIBUTE_INTEGER);
    if (!done || !steps || *done < 1 || *done >= epochs)
        fail(BAD_INPUT, "the saved state is not that of this training");
    if (!all_ok() || !done || !steps) return (list){0};
    of->optimizer.steps = *steps;
    for (int k = 0; k <= moment_count(&of->optimizer); k++) {
        SCOPED(buffer) whole =
            buffer_of(weight_count(&of->net->shape, DATA_PARALLEL), sizeof(float));
        load_whole(saved, array_names[k], FLOAT32, shape_of(1, &whole.count),
                   on_host(&whole, WRITE));
        buffer_free(array_at(of, k));
        *array_at(of, k) = own_weights(&of->net->shape, of->net->parallelism, &whole);
    }
    if (of->restore) of->restore(of, saved, *done);
    return restore_history(saved, *done);
}

double take_epochs(training *of, step *self, int64_t epochs, int64_t seed, value *history)
{
    context *run = self->context;
    SCOPED(list) losses =
        run->restored_state ? restore(of, run->restored_state, epochs) : (list){0};
    const int64_t first = losses.count;
    set_integer(&self->facts, "resumed_from", first);
    timers_enter(&run->timers, "train");
    const double start = wall_seconds();
    for (int64_t epoch = first; all_ok() && epoch < epochs; epoch++) {
        const double loss = of->take_epoch(of, random_bits(~scramble(seed), epoch));
        LIST_APPEND(&losses, double, loss);
        set_real(&self->facts, "loss", loss);
        if (!isfinite(loss))
            fail(STEP_FAILED,
                 "the loss is not finite in epoch %ld; lower the rate, or scale the data",
                 epoch + 1);
        report_progress(run, "epoch %ld of %ld, loss %.4g", epoch + 1, epochs, loss);
        if (all_ok() && epoch + 1 < epochs) pause_if_asked(of, run, &losses, epochs);
    }
    const double seconds = comm_max_real(wall_seconds() - start);
    timers_enter(&run->timers, "results");
    hand_over_whole(&history->dense, losses.items);
    return seconds / (double)(epochs - first);
}
