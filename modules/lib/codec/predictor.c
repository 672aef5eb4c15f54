#include "codec/predictor.h"

#include <math.h>

enum { NO_SIZE = LEAST_SIZE_CODE - 1, USUAL_SIZE_CODE = -10 };

double size_weight(int code)
{
    return code < LEAST_SIZE_CODE ? 0 : ldexp(4 + (code & 3), (code >> 2) - 2);
}

static int weight_order(int precision) { return (int)greatest(precision - 3, 0); }

void put_predictor(bit_writer *to, const predictor *of, const neighbourhood *around)
{
    put_number(to, of->precision, 2);
    for (int g = 1; g < around->groups && of->precision; g++) {
        put_bits(to, of->weights[g] != 0, 1);
        if (of->weights[g]) put_signed(to, of->weights[g], weight_order(of->precision));
    }
    for (int term = 0; term < GROUP_TERMS + around->near_groups; term++) {
        put_bits(to, of->size_codes[term] >= LEAST_SIZE_CODE, 1);
        if (of->size_codes[term] >= LEAST_SIZE_CODE)
            put_signed(to, of->size_codes[term] - USUAL_SIZE_CODE, 3);
    }
}

predictor get_predictor(bit_reader *from, const neighbourhood *around)
{
    predictor made = {(int)get_number(from, 2, MOST_PRECISION)};
    for (int g = 1; g < around->groups && made.precision; g++)
        if (get_bits(from, 1))
            made.weights[g] =
                get_signed(from, weight_order(made.precision), 1L << (MOST_PRECISION + 8));
    for (int term = 0; term < GROUP_TERMS + around->near_groups; term++)
        made.size_codes[term] =
            get_bits(from, 1)
                ? USUAL_SIZE_CODE + (int)get_signed(from, 3, GREATEST_SIZE_CODE - USUAL_SIZE_CODE)
                : NO_SIZE;
    return made;
}

void fill_stencil(stencil *made, const predictor *of, const neighbourhood *around)
{
    made->value_count = made->size_count = 0;
    made->nearest = around->pairs[0];
    int64_t first_weight = 1L << of->precision;
    for (int g = 1; g < around->groups; g++) first_weight -= of->weights[g];
    for (int term = 0; term < GROUP_TERMS; term++)
        made->own_weights[term] = (float)size_weight(of->size_codes[term]);
    for (int g = 0; g < around->groups; g++) {
        const double members = 2 * (around->starts[g + 1] - around->starts[g]);
        const double weight = ldexp((double)(g ? of->weights[g] : first_weight), -of->precision);
        const double size =
            g < around->near_groups ? size_weight(of->size_codes[GROUP_TERMS + g]) : 0;
        for (int k = around->starts[g]; k < around->starts[g + 1]; k++) {
            made->values[made->value_count] = made->sizes[made->size_count] = around->pairs[k];
            made->value_weights[made->value_count] = weight / members;
            made->size_weights[made->size_count] = (float)(size / members);
            made->value_count += weight != 0;
            made->size_count += size != 0;
        }
    }
}
