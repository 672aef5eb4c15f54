#include "models/mlp_training.h"

void mlp_trainer_free(mlp_trainer *of)
{
    optimizer_free(&of->training.optimizer);
    weight_transfer_free(&of->transfer);
    output_room_free(&of->outputs);
    list_free(&of->layer_bytes);
    list_free(&of->starts);
    FREE_BUFFERS(&of->examples.features, &of->examples.labels, &of->examples.targets, &of->order,
                 &of->inputs);
}

/* Returns this rank's sum of the loss. It takes part in all collectives, even after a failure. */
static double take_batch(mlp_trainer *of, const int32_t *order, int64_t rows, int64_t all_rows)
{
    network *net = of->training.net;
    examples *given = &of->examples;
    if (of->transfer.net) send_weights(&of->transfer);
    const int64_t stride = input_stride(net->shape.widths[0]);
    float *inputs = buffer_room(&of->inputs, rows * stride, sizeof *inputs);
    take_rows(on_device(&given->features, READ), order, rows, stride, inputs);
    const output_rows found = {network_forward(net, inputs, rows), rows,
                               net->shape.widths[net->shape.layers]};
    const float scale = 1 / (float)all_rows;
    const double loss =
        given->labels.size
            ? cross_entropy(&of->outputs, found, on_device(&given->labels, READ), order, scale)
            : half_squared_error(&of->outputs, found, on_device(&given->targets, READ), order,
                                 scale);
    network_backward(net, inputs, found.outputs, rows);
    if (of->transfer.net)
        update_on_host(&of->transfer, &of->training.optimizer);
    else
        optimizer_step(&of->training.optimizer, &net->weights, &net->gradient);
    return loss;
}

static double take_epoch(training *self, uint64_t stream)
{
    mlp_trainer *of = (mlp_trainer *)self;
    const int64_t total = of->examples.total;
    if (!of->order.size) of->order = buffer_of(of->examples.held.count, sizeof(int32_t));
    shuffle_into_batches(stream, of->examples.held, total, of->batch, on_host(&of->order, WRITE),
                         &of->starts);
    const int32_t *order = on_device(&of->order, READ);
    if (!all_ok()) return 0;
    const int64_t *start = of->starts.items;
    double loss = 0;
    for (int64_t done = 0; done < total; done += of->batch, start++)
        loss += take_batch(of, order + *start, start[1] - *start, least(total - done, of->batch));
    FOR_ALL(layer, of->transfer.layers, of->transfer.net ? self->net->shape.layers : 0)
        LIST_APPEND(&of->layer_bytes, int64_t, layer->bytes);
    const bool is_counted = self->net->parallelism == DATA_PARALLEL || comm_rank() == 0;
    return comm_sum_real(is_counted ? loss : 0) / (double)total;
}

static void save_transfer(training *self, record *to)
{
    mlp_trainer *of = (mlp_trainer *)self;
    const int64_t layers = self->net->shape.layers;
    double progress[MOST_LAYERS][2];
    for (int64_t k = 0; k < layers; k++)
        progress[k][0] = (double)of->transfer.layers[k].stalls,
        progress[k][1] = of->transfer.layers[k].norm;
    store_whole(to, "stalls_and_norms", FLOAT64, (shape){2, {layers, 2}}, progress);
    store_whole(to, "layer_bytes", INT64, shape_of(1, &of->layer_bytes.count),
                of->layer_bytes.items);
    set_integer(&to->scalars, "sent", comm_sum(of->transfer.sent));
}

static void restore_transfer(training *self, record *from, int64_t epochs)
{
    mlp_trainer *of = (mlp_trainer *)self;
    const int64_t layers = self->net->shape.layers,
                  *sent = find_attribute(&from->scalars, "sent", ATTRIBUTE_INTEGER);
    double progress[MOST_LAYERS][2];
    int64_t *bytes = list_extend(&of->layer_bytes, epochs * layers, sizeof *bytes);
    load_whole(from, "stalls_and_norms", FLOAT64, (shape){2, {layers, 2}}, progress);
    load_whole(from, "layer_bytes", INT64, (shape){1, {epochs * layers}}, bytes);
    for (int64_t k = 0; k < layers && !failed(); k++)
        of->transfer.layers[k] =
            (layer_precision){least(greatest(bytes[(epochs - 1) * layers + k], 1), 4),
                              (int64_t)progress[k][0], progress[k][1]};
    of->transfer.sent = sent && comm_rank() == 0 ? *sent : 0;
}

void begin_mlp_training(mlp_trainer *of, network *net, optimizer method,
                        const transfer_settings *transfer)
{
    of->training = (training){net, &net->weights, method, take_epoch};
    if (!transfer) return;
    of->transfer = weight_transfer_of(net, *transfer);
    of->training.weights = &of->transfer.full;
    of->training.save = save_transfer;
    of->training.restore = restore_transfer;
}
