#include "codec/encoding.h"

#include "codec/logarithm.h"

#include <float.h>

/* The quantizer counts up to so many steps. */
static const double MOST_STEPS = 0x1p43;

/* A fixed step cannot allow for each value's rounding to its type. This much slack costs 0.003 bits
 * a value, and leaves none to be patched below 2¹⁵ times a float32's bound. */
static const double LATTICE_SLACK = 1 - 0x1p-9;

/* A step whose rounding, and then the type's, stays within the tolerance. With half the tolerance
 * that is always so, since the original is itself a value of the type. */
static double safe_step(double tolerance, element_type type, double magnitude)
{
    if (type == INT64) return (2 * floor(tolerance) + 1) * (1 - 0x1p-6);
    const double rounding =
        type == FLOAT32 ? magnitude * 0x1.01p-24 + FLT_TRUE_MIN : magnitude * 0x1p-50;
    return 2 * fmax(tolerance - rounding, tolerance / 2) * (1 - 0x1p-20);
}

static double usable_tolerance(double tolerance)
{
    return tolerance < 0x1p-1000 ? 0 : fmin(tolerance, DBL_MAX / 16);
}

/* Both ends must be values of the type. */
static void set_range(scale *of, element_type type, double low, double high)
{
    of->low = type == FLOAT32 ? (float)low : type == INT64 ? ceil(low) : low;
    of->high = type == FLOAT32 ? (float)high : type == INT64 ? floor(high) : high;
}

void keep_zeros(encoding *how)
{
    how->scale.keeps_zeros = true;
    how->may_have_specials |= how->scale.low <= 0 && how->scale.high >= 0;
}

/* 2r / (2 + r) is just below ln(1 + r). A step too fine to count with leaves all values special. */
static void make_logarithmic(encoding *how)
{
    const double step = 2 * (2 * how->tolerance / (2 + how->tolerance)) / STEEPEST_POWER;
    how->scale.centre = 0;
    how->scale.step = step * LATTICE_SLACK;
    if (step * MOST_STEPS < WIDEST_LOGARITHM) {
        how->scale = (scale){.low = 1, .fill = NAN};
        how->may_have_specials = true;
    }
    keep_zeros(how);
}

encoding encoding_for(block_method method, error_norm norm, double tolerance, element_type type,
                      double fill, extremes found)
{
    encoding made = {method, norm, tolerance, {.low = 1, .fill = fill}, true};
    const double largest = largest_ordinary(type);
    /* Halves cannot overflow, but those of two tiny neighbours round to the same value. */
    const double half_range =
        fmax(found.greatest / 2 - found.least / 2, found.least < found.greatest ? DBL_TRUE_MIN : 0);
    const double low = fmax(found.least, -largest), high = fmin(found.greatest, largest);
    if (!(low <= high)) return made;

    /* Of a range too wide for the quantizer, it covers the smallest values. */
    const double usable = usable_tolerance(fmin(tolerance, 2 * half_range));
    const double reach = method == LOGARITHMIC
                             ? INFINITY
                             : MOST_STEPS * (type == INT64 ? fmax(usable, 0.5) : usable);
    scale *by = &made.scale;
    by->centre = half_range <= reach ? low / 2 + high / 2 : fmin(fmax(0, low), high);
    if (half_range <= reach)
        set_range(by, type, low, high);
    else
        set_range(by, type, fmax(low, by->centre - reach), fmin(high, by->centre + reach));
    if (by->low < by->high) by->step = safe_step(usable, type, fmax(fabs(by->low), fabs(by->high)));
    made.may_have_specials = found.others || by->low > found.least || by->high < found.greatest;
    if (method == LOGARITHMIC && by->low < by->high) make_logarithmic(&made);
    return made;
}

/* The range is so much wider than the values that only its fixed limits ever bind. */
encoding lattice_encoding(block_method method, double tolerance, element_type type, extremes found,
                          double least_valid, double greatest_valid)
{
    const double usable = usable_tolerance(tolerance),
                 step = type == INT64 ? 2 * floor(usable) + 1 : 2 * usable * LATTICE_SLACK;
    encoding made = {method, NORM_MAX, tolerance, {.low = 1, .fill = NAN}, true, true};
    const bool is_pointwise = method == LOGARITHMIC;
    const double reach =
        fmin(is_pointwise ? INFINITY : MOST_STEPS * step / 2, largest_ordinary(type));
    const double below = 2 * usable * (is_pointwise ? fabs(found.least) : 1),
                 above = 2 * usable * (is_pointwise ? fabs(found.greatest) : 1);
    const double low = fmax(fmax(found.least - below, least_valid), -reach),
                 high = fmin(fmin(found.greatest + above, greatest_valid), reach);
    if (!step || !(found.least <= found.greatest) || !(low <= high)) return made;
    set_range(&made.scale, type, low, high);
    made.scale.step = step;
    made.may_have_specials =
        found.others || made.scale.low > found.least || made.scale.high < found.greatest;
    if (is_pointwise) make_logarithmic(&made);
    return made;
}
