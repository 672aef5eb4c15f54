#include "network/losses.h"

#include "core/sum.h"
#include "formula/elementary.h"
#include "network/float_rows.h"

void output_room_free(output_room *of) { FREE_BUFFERS(&of->s, &of->logs); }

void softmax(output_room *with, output_rows of)
{
    const int64_t rows = of.rows, vectors = row_stride(of.width) / AT_ONCE;
    const int32_t width = (int32_t)of.width;
    floats *s = buffer_room(&with->s, rows * vectors * AT_ONCE, sizeof(float)),
           *logits = (floats *)of.outputs;
    double *logs = buffer_room(&with->logs, rows, sizeof *logs);
    FOR_SHORT_ROWS(i, rows) {
        floats *row = logits + i * vectors, tops = *(const float *)row;
        FOR_VECTORS(v, vectors)
            tops = CHOOSE((COLUMNS_OF(v) < width) & (row[v] > tops), row[v], tops);
        float top = tops[0];
#pragma unroll
        for (int k = 1; k < AT_ONCE; k++) top = tops[k] > top ? tops[k] : top;
        FOR_VECTORS(v, vectors) row[v] = CHOOSE(COLUMNS_OF(v) < width, row[v] - top, 0.0F);
    }
    FOR_SHORT_ROWS(i, rows) {
        floats *row = s + i * vectors, sums = 0;
        FOR_VECTORS(v, vectors) {
            floats power = logits[i * vectors + v];
            exponentiate(&power);
            sums += row[v] = CHOOSE(COLUMNS_OF(v) < width, power, 0.0F);
        }
        const float total = TOTAL(sums);
        FOR_VECTORS(v, vectors) row[v] *= 1 / total;
        logs[i] = total;
    }
    FOR_EACH(i, rows) logs[i] = own_log(logs[i]);
}

double total_loss(output_room *with, int64_t rows)
{
    double total = 0;
    if (rows) sum_tiles(on_device(&with->logs, READ), rows, 1, &total);
    return total;
}

double cross_entropy(output_room *with, output_rows of, const int32_t *labels, const int32_t *order,
                     float scale)
{
    softmax(with, of);
    const int64_t rows = of.rows, vectors = row_stride(of.width) / AT_ONCE;
    const floats *s = on_device(&with->s, READ);
    floats *logits = (floats *)of.outputs;
    double *losses = on_device(&with->logs, UPDATE);
    FOR_SHORT_ROWS(i, rows) {
        const int32_t label = labels[order ? order[i] : i];
        const float weight = label == NO_LABEL ? 0 : scale;
        floats *row = logits + i * vectors;
        losses[i] = label == NO_LABEL ? 0 : losses[i] - ((const float *)row)[label];
        FOR_VECTORS(v, vectors)
            row[v] = weight * (s[i * vectors + v] - CHOOSE(COLUMNS_OF(v) == label, 1.0F, 0.0F));
    }
    return total_loss(with, rows);
}

double half_squared_error(output_room *with, output_rows of, const float *targets,
                          const int32_t *order, float scale)
{
    const int64_t rows = of.rows, vectors = row_stride(of.width) / AT_ONCE;
    const int32_t width = (int32_t)of.width;
    floats *outputs = (floats *)of.outputs;
    double *losses = buffer_room(&with->logs, rows, sizeof *losses);
    FOR_SHORT_ROWS(i, rows) {
        const floats *wanted = (const floats *)targets + (order ? order[i] : i) * vectors;
        floats *row = outputs + i * vectors, squares = 0;
        FOR_VECTORS(v, vectors) {
            const floats error = CHOOSE(COLUMNS_OF(v) < width, row[v] - wanted[v], 0.0F);
            squares += error * error;
            row[v] = scale * error;
        }
        losses[i] = TOTAL(squares) / 2;
    }
    return total_loss(with, rows);
}
