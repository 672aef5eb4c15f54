/* The operation `compare`. */
#include "core/sum.h"
#include "sparse/operands.h"

#include <math.h>

enum { REFERENCE, VALUE, MAX_ABSOLUTE_ERROR, MAX_RELATIVE_ERROR };

typedef struct {
    const void *data;
    int64_t type;
    double fill;
} operand;

enum { ORDINARY, FILL, NOT_A_NUMBER, PLUS_INFINITY, MINUS_INFINITY };

static inline int class_at(operand x, int64_t i)
{
    const double element = element_at(x.data, x.type, i);
    if (element == x.fill) return FILL;
    if (isnan(element)) return NOT_A_NUMBER;
    if (isinf(element)) return element > 0 ? PLUS_INFINITY : MINUS_INFINITY;
    return ORDINARY;
}

/* 0 unless both elements are ordinary. Integers are subtracted before they are rounded. */
static inline double error_at(operand a, operand b, int64_t i)
{
    if (class_at(a, i) != ORDINARY || class_at(b, i) != ORDINARY) return 0;
    if (a.type != INT64 || b.type != INT64)
        return fabs(element_at(a.data, a.type, i) - element_at(b.data, b.type, i));
    const int64_t x = ((const int64_t *)a.data)[i], y = ((const int64_t *)b.data)[i];
    return (double)((uint64_t)greatest(x, y) - (uint64_t)least(x, y));
}

/* The sum of (error / unit)^2 over all ranks; the unit keeps the squares in range. */
static double sum_of_squares(operand a, operand b, int64_t count, double unit)
{
    enum { STEPS = 32, TILE = STEPS * TILE_LANES };
    const int64_t tiles = divide_up(count, TILE);
    SCOPED(buffer) partial = buffer_of(tiles, sizeof(double));
    double *sums = on_device(&partial, WRITE);
    FOR_TILES(tile, tiles) {
        double terms[1][TILE_LANES];
        FOR_LANES(lane, TILE_LANES) terms[0][lane] = 0;
        FOR_STEPS_AND_LANES(k, STEPS, lane, TILE_LANES) {
            const int64_t i = tile * TILE + k * TILE_LANES + lane;
            const double error = i < count ? error_at(a, b, i) / unit : 0;
            terms[0][lane] += error * error;
        }
        tile_sums(terms, 1, sums + tile);
    }
    double sum = 0;
    sum_tiles(sums, tiles, 1, &sum);
    return comm_sum_real(sum);
}

static void plan(step *self)
{
    const argument *reference = &self->arguments[REFERENCE], *other = &self->arguments[VALUE];
    const shape a = value_shape(reference->value), b = value_shape(other->value);
    const bool are_vectors = is_vector_shape(a) && is_vector_shape(b);
    if (require_dense_or_vector(self, REFERENCE) && require_dense_or_vector(self, VALUE) &&
        !(are_vectors ? shape_count(a) == shape_count(b) : shapes_equal(a, b)))
        refuse(self, VALUE, "the shapes differ: '%s' is %s and '%s' is %s", reference->text,
               shape_text(a).text, other->text, shape_text(b).text);
}

static void check_limit(step *self, int index, const char *kind, double error)
{
    const argument *limit = &self->arguments[index];
    if (!limit->set || error <= limit->real || failed()) return;
    self->at_fault = limit;
    fail(STEP_FAILED, "the greatest %s error, %.6g, exceeds the limit of %g", kind, error,
         limit->real);
}

static void run(step *self)
{
    SCOPED(dense) made_a = {0};
    SCOPED(dense) made_b = {0};
    dense *reference = dense_operand(self->arguments[REFERENCE].value, &made_a);
    dense *other = dense_operand(self->arguments[VALUE].value, &made_b);
    SCOPED(buffer) spare_a = {0};
    SCOPED(buffer) spare_b = {0};
    const operand a = {on_device(dense_flat_data(reference, &spare_a), READ), reference->type,
                       fill_or_nan(reference)};
    const operand b = {on_device(dense_flat_data(other, &spare_b), READ), other->type,
                       fill_or_nan(other)};
    const int64_t total = shape_count(reference->shape);
    const range own = own_share(total);

    double worst = 0;
    int64_t misplaced = 0, first = total;
    FOR_EACH_REDUCING(i, own.count,
                      reduction(max : worst) reduction(+ : misplaced) reduction(min : first)) {
        const double error = error_at(a, b, i);
        worst = error > worst ? error : worst;
        if (class_at(a, i) != class_at(b, i)) {
            misplaced++;
            first = least(first, own.first + i);
        }
    }
    worst = comm_max_real(worst);
    misplaced = comm_sum(misplaced);
    first = comm_min(first);
    const extremes found = find_extremes(a.data, reference->type, own.count, a.fill);
    const bool measurable = worst > 0 && isfinite(worst);
    const double mean = measurable ? sum_of_squares(a, b, own.count, worst) : 0;
    if (!all_ok()) return;

    /* In halves if it would overflow. Those of a tiny range would round. */
    const double parts = isinf(found.greatest - found.least) ? 2 : 1;
    const double span = found.greatest > found.least ? found.greatest / parts - found.least / parts
                                                     : fabs(found.greatest);
    const double rms = measurable ? worst * sqrt(mean / (double)(total - found.others)) : worst;
    const double relative = worst > 0 ? worst / span / parts : 0;
    set_real(&self->facts, "max_absolute_error", worst);
    set_real(&self->facts, "max_relative_error", relative);
    set_real(&self->facts, "rms_error", rms);
    set_real(&self->facts, "psnr",
             rms > 0 ? 20 * (log10(span) + log10(parts) - log10(rms)) : INFINITY);

    if (misplaced)
        fail(STEP_FAILED,
             "NaN, infinities or fill values differ in %s, the first at flat index %ld",
             counted(misplaced, "place").text, first);
    check_limit(self, MAX_ABSOLUTE_ERROR, "absolute", worst);
    check_limit(self, MAX_RELATIVE_ERROR, "relative", relative);
}

const operation compare_operation = {
    .name = "compare",
    .help = "Measure how far an array lies from a reference, and fail if that is too far",
    .keys =
        {
            [REFERENCE] = {"reference", KEY_VALUE, "the array taken as right",
                           .kinds = DENSE | SPARSE},
            [VALUE] = {"value", KEY_VALUE, "an array of the same shape, or a vector as long",
                       .kinds = DENSE | SPARSE},
            [MAX_ABSOLUTE_ERROR] = {"max_absolute_error", KEY_REAL, "fail above this error",
                                    .optional = true, .greatest = INFINITY},
            [MAX_RELATIVE_ERROR] = {"max_relative_error", KEY_REAL,
                                    "fail above this fraction of the reference's range",
                                    .optional = true, .greatest = INFINITY},
        },
    .facts = {{"max_absolute_error", "the greatest |value - reference|", .type = FACT_REAL},
              {"max_relative_error", "that over the reference's range, or its size if constant",
               .type = FACT_REAL},
              {"rms_error", "the root mean square of the error", .type = FACT_REAL},
              {"psnr", "20 log10(range / rms_error), in dB", .type = FACT_REAL}},
    .phases = {"compare"},
    .plan = plan,
    .run = run,
};
