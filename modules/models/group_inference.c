#include "models/group_inference.h"

#include "core/sum.h"
#include "formula/elementary.h"

enum { AT_ONCE = LOGITS_AT_ONCE };

typedef float floats __attribute__((ext_vector_type(AT_ONCE), aligned(sizeof(float))));
typedef double doubles __attribute__((ext_vector_type(AT_ONCE), aligned(sizeof(double))));
typedef int32_t indices __attribute__((ext_vector_type(AT_ONCE)));

#define TOTAL(x) ((((x)[0] + (x)[4]) + ((x)[2] + (x)[6])) + (((x)[1] + (x)[5]) + ((x)[3] + (x)[7])))

/* x where the mask is set, and else y. */
#define CHOOSE(mask, x, y) \
    ((floats)(((mask) & (indices)(floats)(x)) | (~(mask) & (indices)(floats)(y))))

/* Which elements of a row's vector stand for topics. */
#define ARE_TOPICS(vector, topics) \
    ((indices){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)((topics) - (vector) * AT_ONCE))

#define FOR_VECTORS(v, count) PRAGMA(nounroll) for (int64_t v = 0; v < (count); v++)

/* Lanes that each take a short row. */
#define FOR_ROWS_OF_BATCH(row, count)                                             \
    FOR_TILES(tile, divide_up(count, TILE_LANES))                                 \
        FOR_COLLIDING_LANES(lane, least((count) - tile * TILE_LANES, TILE_LANES)) \
            for (int64_t row = tile * TILE_LANES + lane, once = 1; once; once = 0)

void inference_free(inference *of)
{
    FREE_BUFFERS(&of->s, &of->p, &of->logs, &of->sums, &of->factors, &of->partial, &of->pulls);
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

/* e^x for x <= 0, in place, but at least e^-40: no topic is quite impossible, so that a label can
 * always draw an item to it. Adding 1.5 2^23 leaves the nearest whole number in the lowest bits. */
ELEMENTARY void exponentiate(floats *of)
{
    const floats x = CHOOSE(*of < -40, -40.0F, *of), shifted = x * 1.44269504F + 0x1.8p23F,
                 n = shifted - 0x1.8p23F;
    const floats r = x - n * 0.693359375F + n * 2.12194440e-4F;
    const floats tail = ((r * (1.0F / 720) + 1.0F / 120) * r + 1.0F / 24) * r + 1.0F / 6;
    *of = (1 + r + r * r * (0.5F + r * tail)) * (floats)((((indices)shifted + 127) & 255) << 23);
}

static void softmax(inference *of, int64_t items, int64_t topics, floats *logits)
{
    const int64_t stride = logit_stride(topics), vectors = stride / AT_ONCE;
    floats *s = buffer_room(&of->s, items * stride, sizeof(float));
    double *logs = buffer_room(&of->logs, items, sizeof *logs);
    FOR_ROWS_OF_BATCH(item, items) {
        floats *row = logits + item * vectors, tops = *(const float *)row;
        FOR_VECTORS(v, vectors)
        tops = CHOOSE(ARE_TOPICS(v, topics) & (row[v] > tops), row[v], tops);
        float top = tops[0];
#pragma unroll
        for (int k = 1; k < AT_ONCE; k++) top = tops[k] > top ? tops[k] : top;
        FOR_VECTORS(v, vectors)
        {
            floats power = row[v] = CHOOSE(ARE_TOPICS(v, topics), row[v] - top, 0.0F);
            exponentiate(&power);
            s[item * vectors + v] = CHOOSE(ARE_TOPICS(v, topics), power, 0.0F);
        }
    }
    FOR_ROWS_OF_BATCH(item, items) {
        floats *row = s + item * vectors, sums = 0;
        FOR_VECTORS(v, vectors) sums += row[v];
        const float total = TOTAL(sums);
        FOR_VECTORS(v, vectors) row[v] *= 1 / total;
        logs[item] = total;
    }
    FOR_EACH(item, items) logs[item] = own_log(logs[item]);
}

static void sum_rows_of_runs(inference *of, item_batch batch, buffer *rows)
{
    const int64_t vectors = logit_stride(batch.topics) / AT_ONCE;
    const floats *p = on_device(rows, READ);
    doubles *sums = buffer_room(&of->sums, batch.run_count * vectors * AT_ONCE, sizeof(double));
    FOR_ROWS_OF_BATCH(i, batch.run_count * vectors) {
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
    const int64_t topics = batch.topics, stride = logit_stride(topics),
                  count = batch.run_count * topics;
    const double *sums = on_device(&of->sums, READ);
    double *b = buffer_room(&of->partial, count, sizeof *b);
    float *factors = buffer_room(&of->factors, batch.run_count * stride, sizeof *factors);
    FOR_ROWS_OF_BATCH(index, batch.run_count) {
        const group_run run = batch.runs[index];
        for (int64_t k = 0; k < topics; k++)
            b[index * topics + k] =
                alpha + sums[index * stride + k] + (k == run.label ? label_weight : 0) +
                (batch.others ? SHARE_UNIT * (double)batch.others[run.group * topics + k] : 0);
    }
    FOR_EACH(i, count) b[i] = digamma(b[i]);
    FOR_ROWS_OF_BATCH(index, batch.run_count) {
        double *row = b + index * topics, top = *row;
        for (int64_t k = 1; k < topics; k++) top = row[k] > top ? row[k] : top;
        for (int64_t k = 0; k < stride; k++)
            factors[index * stride + k] = k < topics ? (float)(row[k] - top) : 0;
    }
    FOR_ROWS_OF_BATCH(i, batch.run_count * stride / AT_ONCE) exponentiate((floats *)factors + i);
    return (const floats *)factors;
}

/* p is s e^b, scaled to a sum of 1, so no round takes an exponential for each item. */
static void take_round(inference *of, item_batch batch, buffer *former)
{
    const int64_t vectors = logit_stride(batch.topics) / AT_ONCE;
    sum_rows_of_runs(of, batch, former);
    const floats *factors = factors_of_runs(of, batch), *s = on_device(&of->s, READ);
    floats *p = buffer_room(&of->p, batch.items * vectors * AT_ONCE, sizeof(float));
    FOR_ROWS_OF_BATCH(item, batch.items) {
        const floats *own = factors + batch.run_of_item[item] * vectors, *row = s + item * vectors;
        floats sums = 0;
        FOR_VECTORS(v, vectors) sums += row[v] * own[v];
        const float inverse = 1 / TOTAL(sums);
        FOR_VECTORS(v, vectors) p[item * vectors + v] = row[v] * own[v] * inverse;
    }
}

void infer_topics(inference *of, item_batch batch, float *logits, int rounds)
{
    softmax(of, batch.items, batch.topics, (floats *)logits);
    for (int round = 0; round < rounds; round++) take_round(of, batch, round ? &of->p : &of->s);
}

void sum_columns(inference *of, item_batch batch, double *totals)
{
    const int64_t runs = batch.run_count, stride = logit_stride(batch.topics),
                  topics = batch.topics, parts = least(divide_up(runs, 64), 1024);
    sum_rows_of_runs(of, batch, &of->s);
    const double *sums = on_device(&of->sums, READ);
    double *partial = buffer_room(&of->partial, (parts + 1) * topics, sizeof *partial);
    FOR_ROWS_OF_BATCH(i, parts * topics) {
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
    const int64_t stride = logit_stride(batch.topics), vectors = stride / AT_ONCE;
    const floats *pull = table_on_device(&of->pulls, pulls, stride, sizeof *pulls),
                 *all_s = on_device(&of->s, READ), *all_p = on_device(&of->p, READ);
    double *losses = on_device(&of->logs, UPDATE), total = 0;
    const float scale = 1 / (float)all_items;
    FOR_ROWS_OF_BATCH(item, batch.items) {
        const floats *s = all_s + item * vectors, *p = all_p + item * vectors;
        floats *z = (floats *)logits + item * vectors, masses = 0, weighted = 0;
        FOR_VECTORS(v, vectors)
        {
            const floats target = p[v] + (s[v] + 1e-6F) * pull[v];
            masses += target;
            weighted += target * z[v];
        }
        const float mass = TOTAL(masses);
        losses[item] = mass * losses[item] - TOTAL(weighted);
        FOR_VECTORS(v, vectors) z[v] = scale * (s[v] * mass - p[v] - (s[v] + 1e-6F) * pull[v]);
    }
    if (batch.items) sum_tiles(losses, batch.items, 1, &total);
    return total;
}
