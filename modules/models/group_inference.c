#include "models/group_inference.h"

#include "core/sum.h"
#include "formula/elementary.h"

void inference_free(inference *of)
{
    FREE_BUFFERS(&of->s, &of->p, &of->logs, &of->sums, &of->partial, &of->shares);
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

/* Lanes that each take a short row. */
#define FOR_ROWS_OF_BATCH(row, count)                                             \
    FOR_TILES(tile, divide_up(count, TILE_LANES))                                 \
        FOR_COLLIDING_LANES(lane, least((count) - tile * TILE_LANES, TILE_LANES)) \
            for (int64_t row = tile * TILE_LANES + lane, once = 1; once; once = 0)

static void softmax(inference *of, int64_t items, int64_t topics, float *logits)
{
    float *s = buffer_room(&of->s, items * topics, sizeof *s),
          *p = buffer_room(&of->p, items * topics, sizeof *p);
    double *logs = buffer_room(&of->logs, items, sizeof *logs);
    FOR_ROWS_OF_BATCH(item, items) {
        float *row = logits + item * topics, top = row[0];
        for (int64_t k = 1; k < topics; k++) top = row[k] > top ? row[k] : top;
        for (int64_t k = 0; k < topics; k++) row[k] -= top;
    }
    /* No topic is quite impossible, so that a label can always draw an item to it. */
    FOR_EACH(i, items * topics) s[i] = (float)own_exp(logits[i] < -80 ? -80 : logits[i]);
    FOR_ROWS_OF_BATCH(item, items) {
        float total = 0;
        for (int64_t k = 0; k < topics; k++) total += s[item * topics + k];
        const float inverse = 1 / total;
        for (int64_t k = 0; k < topics; k++) p[item * topics + k] = s[item * topics + k] *= inverse;
        logs[item] = total;
    }
    FOR_EACH(item, items) logs[item] = own_log(logs[item]);
}

void sum_runs(inference *of, item_batch batch)
{
    const float *p = on_device(&of->p, READ);
    double *sums = buffer_room(&of->sums, batch.run_count * batch.topics, sizeof *sums);
    FOR_ROWS_OF_BATCH(i, batch.run_count * batch.topics) {
        const group_run run = batch.runs[i / batch.topics];
        const float *column = p + run.first * batch.topics + i % batch.topics;
        double sum = 0;
        for (int64_t item = 0; item < run.count; item++) sum += column[item * batch.topics];
        sums[i] = sum;
    }
}

/* p is s e^b, scaled to a sum of 1, so no round takes an exponential for each item. */
static void take_round(inference *of, item_batch batch)
{
    sum_runs(of, batch);
    double *sums = on_device(&of->sums, UPDATE);
    const double alpha = of->alpha, label_weight = of->label_weight;
    const int64_t topics = batch.topics;
    FOR_ROWS_OF_BATCH(index, batch.run_count) {
        const group_run run = batch.runs[index];
        if (run.label >= 0) sums[index * topics + run.label] += label_weight;
        for (int64_t k = 0; k < topics && batch.others; k++)
            sums[index * topics + k] += SHARE_UNIT * (double)batch.others[run.group * topics + k];
    }
    FOR_EACH(i, batch.run_count * topics)
        sums[i] = own_exp(limited(digamma(alpha + sums[i]), -600, 600));
    const float *s = on_device(&of->s, READ);
    float *p = on_device(&of->p, WRITE);
    FOR_ROWS_OF_BATCH(item, batch.items) {
        const double *factors = sums + batch.run_of_item[item] * topics;
        double total = 0;
        for (int64_t k = 0; k < topics; k++) total += s[item * topics + k] * factors[k];
        const double inverse = 1 / total;
        for (int64_t k = 0; k < topics; k++)
            p[item * topics + k] = (float)(s[item * topics + k] * factors[k] * inverse);
    }
}

void infer_topics(inference *of, item_batch batch, float *logits, int rounds)
{
    softmax(of, batch.items, batch.topics, logits);
    for (int round = 0; round < rounds; round++) take_round(of, batch);
}

void sum_columns(inference *of, item_batch batch, double *totals)
{
    enum { MOST_PARTS = 1024, FEWEST_ITEMS = 64 };
    const int64_t parts = least(divide_up(batch.items, FEWEST_ITEMS), MOST_PARTS),
                  topics = batch.topics;
    const float *s = on_device(&of->s, READ);
    double *partial = buffer_room(&of->partial, (parts + 1) * topics, sizeof *partial);
    FOR_ROWS_OF_BATCH(i, parts * topics) {
        const range own = share_of(batch.items, i / topics, parts);
        const float *column = s + own.first * topics + i % topics;
        double sum = 0;
        for (int64_t item = 0; item < own.count; item++) sum += column[item * topics];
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
double logit_gradient(inference *of, item_batch batch, float *logits, const double *pulls,
                      int64_t all_items)
{
    const int64_t topics = batch.topics;
    const double *pull = table_on_device(&of->shares, pulls, topics, sizeof *pulls);
    const float *s = on_device(&of->s, READ), *p = on_device(&of->p, READ);
    double *losses = on_device(&of->logs, UPDATE), total = 0;
    const double scale = 1 / (double)all_items;
    FOR_ROWS_OF_BATCH(item, batch.items) {
        const int64_t first = item * topics;
        double mass = 0, weighted = 0;
        for (int64_t k = 0; k < topics; k++) {
            const double target = p[first + k] + (s[first + k] + 1e-6) * pull[k];
            mass += target;
            weighted += target * logits[first + k];
        }
        losses[item] = mass * losses[item] - weighted;
        for (int64_t k = 0; k < topics; k++)
            logits[first + k] = (float)(scale * (s[first + k] * mass - p[first + k] -
                                                 (s[first + k] + 1e-6) * pull[k]));
    }
    if (batch.items) sum_tiles(losses, batch.items, 1, &total);
    return total;
}
