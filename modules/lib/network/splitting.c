#include "network/splitting.h"

#include "network/float_rows.h"
#include "ranks/comm.h"

#include <string.h>

static bool is_split(const network_shape *of, parallelism how, int64_t layer)
{
    return layer + 1 < of->layers &&
           (how == EVERY_LAYER || (how == ALTERNATE_LAYERS && layer % 2 == 0));
}

layer_part part_of_layer(const network_shape *of, parallelism how, int64_t layer)
{
    layer_part made = {0};
    for (int64_t k = 0; k <= layer; k++) {
        const bool splits = is_split(of, how, k), follows = how == ALTERNATE_LAYERS && k % 2;
        made = (layer_part){follows ? own_share(of->widths[k]) : (range){0, of->widths[k]},
                            splits ? own_share(of->widths[k + 1]) : (range){0, of->widths[k + 1]},
                            made.end,
                            .adds_bias = !follows || comm_rank() == 0,
                            .is_shared = splits || follows,
                            .gathers_outputs = splits && how == EVERY_LAYER,
                            .sums_outputs = follows,
                            .sums_deltas = splits && k};
        made.end = made.first + (made.rows.count + !of->lacks_biases) * made.columns.count;
    }
    return made;
}

int64_t count_collectives(const network_shape *of, parallelism how)
{
    int64_t count = how == DATA_PARALLEL;
    for (int64_t layer = 0; layer < of->layers; layer++) {
        const layer_part part = part_of_layer(of, how, layer);
        count += part.gathers_outputs + part.sums_outputs + part.sums_deltas;
    }
    return count;
}

/* Toward the whole, only one rank gives each weight. */
static void copy_parts(const network_shape *of, parallelism how, float *own, float *whole,
                       bool is_to_whole)
{
    for (int64_t layer = 0; layer < of->layers && !failed(); layer++) {
        const layer_part part = part_of_layer(of, how, layer),
                         all = part_of_layer(of, DATA_PARALLEL, layer);
        if (is_to_whole && !part.is_shared && comm_rank()) continue;
        for (int64_t row = 0; row < part.rows.count + part.adds_bias; row++) {
            const int64_t whole_row =
                row < part.rows.count ? part.rows.first + row : all.rows.count;
            float *here = own + part.first + row * part.columns.count,
                  *there = whole + all.first + whole_row * all.columns.count + part.columns.first;
            memcpy(is_to_whole ? there : here, is_to_whole ? here : there,
                   part.columns.count * sizeof *own);
        }
    }
}

static buffer zeros_on_host(int64_t count)
{
    float *zeros = allocate_zeroed(count, sizeof *zeros);
    return buffer_adopt((void *)&zeros, count, sizeof(float));
}

buffer own_weights(const network_shape *of, parallelism how, buffer *whole)
{
    if (how == DATA_PARALLEL) return buffer_copy(whole);
    buffer made = zeros_on_host(weight_count(of, how));
    copy_parts(of, how, on_host(&made, UPDATE), on_host(whole, READ), false);
    return made;
}

buffer whole_weights(const network_shape *of, parallelism how, buffer *own)
{
    if (how == DATA_PARALLEL) return buffer_copy(own);
    buffer made = zeros_on_host(weight_count(of, DATA_PARALLEL));
    float *all = on_host(&made, UPDATE);
    copy_parts(of, how, on_host(own, READ), all, true);
    if (all_ok()) comm_sum_elements(all, made.count, MPI_FLOAT);
    return made;
}

layer_traffic layer_traffic_for(const network_shape *of, int64_t most_rows)
{
    int64_t most = 0;
    FOR_ALL(width, of->widths + 1, of->layers)
        most = greatest(most, most_rows * input_stride(*width));
    if (most > INT32_MAX)
        fail(BAD_INPUT, "a batch may have 2^31 - 1 outputs of a split layer; lower the batch");
    layer_traffic made = {allocate_zeroed(most, sizeof(float)),
                          allocate(2L * comm_size(), sizeof(int)), buffer_of(most, sizeof(float))};
    on_device(&made.blocks, WRITE);
    return made;
}

void layer_traffic_free(layer_traffic *of)
{
    release(of->on_host);
    release(of->counts);
    buffer_free(&of->blocks);
    *of = (layer_traffic){0};
}

void sum_over_ranks(layer_traffic *with, float *elements, int64_t count)
{
    copy_to_host(with->on_host, elements, count * sizeof *elements);
    comm_sum_elements(with->on_host, count, MPI_FLOAT);
    copy_to_device(elements, with->on_host, count * sizeof *elements);
}

void gather_columns(layer_traffic *with, int64_t rows, int64_t width, float *to, int64_t stride)
{
    const int64_t ranks = comm_size();
    int *counts = with->counts, *firsts = counts + ranks;
    for (int rank = 0; rank < ranks; rank++) {
        const range share = share_of(width, rank, ranks);
        counts[rank] = (int)(rows * share.count), firsts[rank] = (int)(rows * share.first);
    }
    float *blocks = on_device(&with->blocks, UPDATE);
    copy_to_host(with->on_host + firsts[comm_rank()], blocks, counts[comm_rank()] * sizeof *blocks);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_FLOAT, with->on_host, counts, firsts, MPI_FLOAT,
                   comm_ranks());
    copy_to_device(blocks, with->on_host, rows * width * sizeof *blocks);
    FOR_SHORT_ROWS(i, rows * ranks) {
        const range share = share_of(width, i % ranks, ranks);
        const float *from = blocks + rows * share.first + i / ranks * share.count;
        for (int64_t k = 0; k < share.count; k++)
            to[i / ranks * stride + share.first + k] = from[k];
    }
}
