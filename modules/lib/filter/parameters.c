#include "filter/parameters.h"

#include "core/real_bits.h"

#include <math.h>

enum {
    MODE,
    BOUND,
    FORMAT = USER_WORDS,
    SIZES,
    MARKS = SIZES + CODEC_AXES,
    VALID = MARKS + 2 * CHUNK_MARKS
};
enum { ABSOLUTE_MODE, POINTWISE_MODE, ZEROS_LOST_MODE };
enum { PARAMETERS_VERSION = 1 };

_Static_assert(VALID + 4 == FILTER_WORDS, "each word has a use");

static double real_at(const unsigned *words)
{
    return double_of_bits(words[0] | (uint64_t)words[1] << 32);
}

static void set_real_at(unsigned *words, double value)
{
    words[0] = (unsigned)bits_of_double(value);
    words[1] = (unsigned)(bits_of_double(value) >> 32);
}

filter_parameters parameters_of_words(size_t count, const unsigned *words)
{
    filter_parameters made = {0};
    if (count < USER_WORDS || words[MODE] > ZEROS_LOST_MODE) {
        fail(BAD_INPUT,
             "give a mode (0 absolute, 1 pointwise, or 2 absolute without keeping zeros), "
             "and then the bound as a float64 in two words, the low one first");
        return made;
    }
    chunk_rule *rule = &made.rule;
    *rule = plain_rule(real_at(words + BOUND), words[MODE] == POINTWISE_MODE,
                       words[MODE] != ZEROS_LOST_MODE);
    if (!(rule->bound >= 0 && rule->bound < (rule->is_pointwise ? 1 : INFINITY)))
        fail(BAD_INPUT, "the bound must be at least 0, and %s, not %g",
             rule->is_pointwise ? "below 1" : "finite", rule->bound);
    if (count != FILTER_WORDS || words[FORMAT] >> 24 != PARAMETERS_VERSION) return made;

    const unsigned format = words[FORMAT];
    made.form.format = (number_format){format >> 8 & 3, (int)(format & 0xFF), format >> 16 & 1};
    for (int axis = 0; axis < CODEC_AXES; axis++) made.form.sizes.sizes[axis] = words[SIZES + axis];
    for (size_t i = 0; i < CHUNK_MARKS; i++) rule->marks[i] = real_at(words + MARKS + 2 * i);
    rule->least_valid = real_at(words + VALID);
    rule->greatest_valid = real_at(words + VALID + 2);
    return made;
}

void words_of_parameters(const filter_parameters *of, unsigned words[FILTER_WORDS])
{
    const chunk_rule *rule = &of->rule;
    const number_format format = of->form.format;
    words[MODE] = rule->is_pointwise  ? POINTWISE_MODE
                  : rule->keeps_zeros ? ABSOLUTE_MODE
                                      : ZEROS_LOST_MODE;
    set_real_at(words + BOUND, rule->bound);
    words[FORMAT] =
        PARAMETERS_VERSION << 24 | format.is_big_endian << 16 | format.kind << 8 | format.bytes;
    for (int axis = 0; axis < CODEC_AXES; axis++)
        words[SIZES + axis] = (unsigned)of->form.sizes.sizes[axis];
    for (size_t i = 0; i < CHUNK_MARKS; i++) set_real_at(words + MARKS + 2 * i, rule->marks[i]);
    set_real_at(words + VALID, rule->least_valid);
    set_real_at(words + VALID + 2, rule->greatest_valid);
}
