#include "models/group_inference.h"

#include "formula/elementary.h"

typedef double doubles __attribute__((ext_vector_type(AT_ONCE), aligned(sizeof(double))));

void inference_free(inference *of)
{
    output_room_free(&of->network);
    FREE_BUFFERS(&of->p, &of->sums, &of->factors, &of->partial, &of->pulls);
}

/* Six steps of the recurrence, and then the asymptotic series, which is good to 1e-9. */
ELEMENTARY double digamma(double x)
{
    double steps = 0;
#pragma unroll
    for (int k = 0; k < 6; k += 2) steps += (2 * x + (2 * k + 1)) / ((x + k) * (x + (k + 1)));
    const double r = 1 / (x + 6), square = r * r;
    return own_log(x + 6) - r / 2 -
           square * POLYNOMIAL(square, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12) - steps;
}

static void sum_rows_of_runs(inference *of, item_batch batch, buffer *rows)
{
    const int64_t vectors = row_stride(batch.topics) / AT_ONCE;
    const floats *p = on_device(rows, READ);
    doubles *sums = buffer_room(&of->sums, batch.run_count * vectors * AT_ONCE, sizeof(double));
    FOR_SHORT_ROWS(i, batch.run_count * vectors) {
        const group_run run = batch.runs[i / vectors];
        const floats *column = p + run.first * vectors + i % vectors;
        doubles sum = 0;
        FOR_VECTORS(item, run.count)
            sum += __builtin_convertvector(column[item * vectors], doubles);
        sums[i] = sum;
    }
}

void sum_runs(inference *of, item_batch batch) { sum_rows_of_runs(of, batch, &of->p); }

/* e^b over its greatest in the run. */
static const floats *factors_of_runs(inference *of, item_batch batch)
{
    const double alpha = of->alpha, label_weight = of->label_weight;
    const int64_t topics = batch.topics, stride = row_stride(topics),
                  count = batch.run_count * topics;
    const double *sums = on_device(&of->sums, READ);
    double *b = buffer_room(&of->partial, count, sizeof *b);
    float *factors = buffer_room(&of->factors, batch.run_count * stride, sizeof *factors);
    FOR_SHORT_ROWS(index, batch.run_count) {
        const group_run run = batch.runs[index];
        for (int64_t k = 0; k < topics; k++)
            b[index * topics + k] =
                alpha + sums[index * stride + k] + (k == run.label ? label_weight : 0) +
                (batch.others ? SHARE_UNIT * (double)batch.others[run.group * topics + k] : 0);
    }
    FOR_EACH(i, count) b[i] = digamma(b[i]);
    FOR_SHORT_ROWS(index, batch.run_count) {
        double *row = b + index * topics, top = *row;
        for (int64_t k = 1; k < topics; k++) top = row[k] > top ? row[k] : top;
        for (int64_t k = 0; k < stride; k++)
            factors[index * stride + k] = k < topics ? (float)(row[k] - top) : 0;
    }
    FOR_SHORT_ROWS(i, batch.run_count * stride / AT_ONCE) exponentiate((floats *)factors + i);
    return (const floats *)factors;
}

/* p is s e^b, scaled to a sum of 1, so no round takes an exponential for each item. */
static void take_round(inference *of, item_batch batch, buffer *former)
{
    const int64_t vectors = row_stride(batch.topics) / AT_ONCE;
    sum_rows_of_runs(of, batch, former);
    const floats *factors = factors_of_runs(of, batch), *s = on_device(&of->network.s, READ);
    floats *p = buffer_room(&of->p, batch.items * vectors * AT_ONCE, sizeof(float));
    FOR_SHORT_ROWS(item, batch.items) {
        const floats *own = factors + batch.run_of_item[item] * vectors, *row = s + item * vectors;
        floats sums = 0;
        FOR_VECTORS(v, vectors) sums += row[v] * own[v];
        const float inverse = 1 / TOTAL(sums);
        FOR_VECTORS(v, vectors) p[item * vectors + v] = row[v] * own[v] * inverse;
    }
}

void infer_topics(inference *of, item_batch batch, float *logits, int rounds)
{
    softmax(&of->network, (output_rows){logits, batch.items, batch.topics});
    for (int round = 0; round < rounds; round++)
        take_round(of, batch, round ? &of->p : &of->network.s);
}

void sum_columns(inference *of, item_batch batch, double *totals)
{
    const int64_t runs = batch.run_count, stride = row_stride(batch.topics), topics = batch.topics,
                  parts = least(divide_up(runs, 64), 1024);
    sum_rows_of_runs(of, batch, &of->network.s);
    const double *sums = on_device(&of->sums, READ);
    double *partial = buffer_room(&of->partial, (parts + 1) * topics, sizeof *partial);
    FOR_SHORT_ROWS(i, parts * topics) {
        const range own = share_of(runs, i / topics, parts);
        double sum = 0;
        for (int64_t run = own.first; run < own.first + own.count; run++)
            sum += sums[run * stride + i % topics];
        partial[topics + i] = sum;
    }
    FOR_EACH(k, topics) {
        double sum = 0;
        for (int64_t part = 1; part <= parts; part++) sum += partial[part * topics + k];
        partial[k] = sum;
    }
    copy_to_host(totals, partial, topics * sizeof *totals);
}

/* t does not sum to 1, so the gradient is s sum(t) - t. */
double logit_gradient(inference *of, item_batch batch, float *logits, const float *pulls,
                      int64_t all_items)
{
    const int64_t stride = row_stride(batch.topics), vectors = stride / AT_ONCE;
    const floats *pull = table_on_device(&of->pulls, pulls, stride, sizeof *pulls),
                 *all_s = on_device(&of->network.s, READ), *all_p = on_device(&of->p, READ);
    double *losses = on_device(&of->network.logs, UPDATE);
    const float scale = 1 / (float)all_items;
    FOR_SHORT_ROWS(item, batch.items) {
        const floats *s = all_s + item * vectors, *p = all_p + item * vectors;
        floats *z = (floats *)logits + item * vectors, masses = 0, weighted = 0;
        FOR_VECTORS(v, vectors) {
            const floats target = p[v] + (s[v] + 1e-6F) * pull[v];
            masses += target;
            weighted += target * z[v];
        }
        const float mass = TOTAL(masses);
        losses[item] = mass * losses[item] - TOTAL(weighted);
        FOR_VECTORS(v, vectors) z[v] = scale * (s[v] * mass - p[v] - (s[v] + 1e-6F) * pull[v]);
    }
    return total_loss(&of->network, batch.items);
}
