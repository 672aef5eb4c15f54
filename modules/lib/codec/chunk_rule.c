#include "codec/chunk_rule.h"

#include "codec/encoding.h"
#include "core/real_bits.h"

#pragma STDC FP_CONTRACT OFF

chunk_form chunk_form_of(number_format format, int axes, const int64_t *sizes)
{
    chunk_form made = {format, {{1, 1, 1, 1}}};
    for (int axis = axes - 1, place = LAST; axis >= 0; axis--) {
        made.sizes.sizes[place] *= sizes[axis];
        place -= place > 0 && sizes[axis] > 1;
    }
    return made;
}

chunk_rule plain_rule(double bound, bool is_pointwise, bool keeps_zeros)
{
    return (chunk_rule){bound, -INFINITY, INFINITY, {NAN, NAN}, is_pointwise, keeps_zeros};
}

/* A float32 dataset holds the mark -999.9 as the float32 nearest to that. */
static double as_stored(double x, number_format format)
{
    return format.kind == REAL_NUMBER && format.bytes == 4 ? (float)x : x;
}

value_guards guards_of(const chunk_rule *rule, number_format format)
{
    const double largest = largest_ordinary(natural_type(format)),
                 values = format.kind == REAL_NUMBER ? INFINITY : ldexp(1, 8 * format.bytes);
    const bool is_unsigned = format.kind == UNSIGNED_NUMBER;
    return (value_guards){
        fmax(fmax(as_stored(rule->least_valid, format), -largest), is_unsigned ? 0 : -values / 2),
        fmin(fmin(as_stored(rule->greatest_valid, format), largest),
             (is_unsigned ? values : values / 2) - 1),
        {as_stored(rule->marks[0], format), as_stored(rule->marks[1], format), default_fill(format),
         rule->keeps_zeros || rule->is_pointwise ? 0 : NAN}};
}

const void *elements_of_numbers(buffer *room, number_format format, const void *numbers,
                                int64_t count)
{
    const size_t size = element_size(natural_type(format));
    if (!format.is_big_endian && format.bytes == (int)size)
        return table_on_device(room, numbers, count, size);
    SCOPED_MEMORY void *native = duplicate(numbers, count, format.bytes);
    if (!native) return NULL;
    swap_to_native(format, native, count);
    *room = format.bytes == (int)size ? buffer_adopt((void *)&native, count, size)
                                      : buffer_of(count, size);
    int64_t *wide = native ? on_host(room, WRITE) : NULL;
    if (wide) widen_to_integers(format, native, count, wide);
    return on_device(room, READ);
}

static inline bool is_free(value_guards by, double x)
{
    return (x >= by.least) & (x <= by.greatest) & (x != by.marks[0]) & (x != by.marks[1]) &
           (x != by.marks[2]) & (x != by.marks[3]);
}

TILE_FUNCTION void widen_extremes(int64_t type, const void *elements, range part, value_guards by,
                                  double found[3][TILE_LANES])
{
    FOR_LANES(l, part.count) {
        const double x = element_at(elements, type, part.first + l);
        const double low = found[0][l], high = found[1][l], counted = is_free(by, x) ? x : NAN;
        found[0][l] = counted < low ? counted : low;
        found[1][l] = counted > high ? counted : high;
        found[2][l] += isnan(counted) ? 1 : 0;
    }
}

/* Each lane keeps its own, since a vector unit makes slow work of a reduction with so many tests.
 */
extremes guarded_extremes(const void *elements, element_type type, int64_t count, value_guards by)
{
    enum { MOST_TILES = 64 };
    const int64_t rows = divide_up(count, TILE_LANES),
                  tiles = least(least(device_width(), MOST_TILES), rows);
    SCOPED(buffer) of_tiles = buffer_of(tiles, sizeof(extremes));
    extremes *results = on_device(&of_tiles, WRITE);
    FOR_TILES(tile, tiles) {
        double found[3][TILE_LANES];
        FOR_LANES(l, TILE_LANES) found[0][l] = INFINITY, found[1][l] = -INFINITY, found[2][l] = 0;
        for (int64_t first = tile * TILE_LANES; first < count; first += tiles * TILE_LANES)
            WITH_CONSTANT_TYPE(kind, type,
                               widen_extremes(kind, elements,
                                              (range){first, least(TILE_LANES, count - first)}, by,
                                              found))
        FOR_COLLIDING_LANES(once, 1) {
            extremes own = {INFINITY, -INFINITY};
            for (int l = 0; l < TILE_LANES; l++)
                own = joined_extremes(own,
                                      (extremes){found[0][l], found[1][l], (int64_t)found[2][l]});
            results[tile] = own;
        }
    }
    extremes all = {INFINITY, -INFINITY};
    results = on_host(&of_tiles, READ);
    FOR_ALL(one, results, failed() ? 0 : tiles) all = joined_extremes(all, *one);
    return all;
}

static inline uint64_t element_bits(const void *elements, int64_t type, int64_t i)
{
    return type == FLOAT32 ? ((const uint32_t *)elements)[i] : ((const uint64_t *)elements)[i];
}

double verify_chunk(const chunk_form *form, const chunk_rule *rule, const void *original,
                    const void *decoded)
{
    const int64_t count = grid_count(form->sizes), type = natural_type(form->format);
    SCOPED(buffer) first = {0};
    SCOPED(buffer) second = {0};
    const void *before = elements_of_numbers(&first, form->format, original, count),
               *after = elements_of_numbers(&second, form->format, decoded, count);
    const value_guards by = guards_of(rule, form->format);
    const double absolute = rule->is_pointwise ? 0 : rule->bound, relative = rule->bound - absolute;
    int64_t worst = 0, faults = 0;
    FOR_EACH_REDUCING(i, count, reduction(max : worst) reduction(+ : faults)) {
        const double x = element_at(before, type, i), y = element_at(after, type, i);
        const bool is_same = element_bits(before, type, i) == element_bits(after, type, i);
        const double error = is_same ? 0 : fabs(y - x);
        const bool fits =
            (int)is_free(by, x) & (int)is_free(by, y) & is_within(error, absolute, relative, x);
        faults += !(is_same | fits);
        worst = greatest(worst, order_of_real(error));
    }
    if (faults) fail(STEP_FAILED, "%ld values of a chunk would not come back as promised", faults);
    return real_of_order(worst);
}
