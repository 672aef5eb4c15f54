/* The elementary functions, since AMD's build has no libm. They have no branches and no tables, so
 * a loop over them is vectorized. The polynomials are Taylor's, and every fused multiply-add is
 * written out, so all targets give the same bits. */
#pragma once

#include "core/real_bits.h"

#include <math.h>
#include <stdbool.h>

#pragma STDC FP_CONTRACT OFF

#define ELEMENTARY static inline __attribute__((always_inline))

/* An unevaluated sum, with twice the precision. */
typedef struct {
    double high, low;
} double_double;

#define LN_2 ((double_double){0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56})
#define LOG10_E ((double_double){0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57})
#define TWO_THIRDS ((double_double){0x1.5555555555555p-1, 0x1.5555555555555p-55})
#define HALF_PI ((double_double){0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54})
#define REST_OF_HALF_PI (-0x1.f1976b7ed8fbcp-110)

ELEMENTARY double_double exact_sum(double a, double b)
{
    const double sum = a + b, from_b = sum - a;
    return (double_double){sum, (a - (sum - from_b)) + (b - from_b)};
}

ELEMENTARY double_double precise_product(double_double a, double_double b)
{
    const double high = a.high * b.high;
    return (double_double){high,
                           fma(a.low, b.high, fma(a.high, b.low, fma(a.high, b.high, -high)))};
}

/* The coefficients start with the highest power's. */
#define POLYNOMIAL(x, ...)                                                           \
    __extension__({                                                                  \
        const double terms_[] = {__VA_ARGS__};                                       \
        double sum_ = terms_[0];                                                     \
        _Pragma("unroll") for (unsigned k_ = 1; k_ < sizeof terms_ / 8; k_++) sum_ = \
            fma(sum_, x, terms_[k_]);                                                \
        sum_;                                                                        \
    })

/* NaN stays. */
ELEMENTARY double limited(double x, double low, double high)
{
    const double raised = x < low ? low : x;
    return raised > high ? high : raised;
}

ELEMENTARY double power_of_two(int64_t n) { return double_of_bits(((uint64_t)n + 1023) << 52); }

/* In two halves, to reach the subnormals and the overflow. */
ELEMENTARY double scaled_by(double x, double n)
{
    const uint64_t exponents = (uint64_t)whole_number(n) + 2046, half = exponents / 2;
    return x * double_of_bits(half << 52) * double_of_bits((exponents - half) << 52);
}

/* (e^r - 1 - r) / r^2, for |r| <= ln 2 / 2. */
ELEMENTARY double exp_tail(double r)
{
    return POLYNOMIAL(r, 1. / 6227020800, 1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880,
                      1. / 40320, 1. / 5040, 1. / 720, 1. / 120, 1. / 24, 1. / 6, 1. / 2);
}

/* e^x = 2^n (1 + the result). */
ELEMENTARY double reduced_expm1(double x, double *n)
{
    x = limited(x, -746, 710);
    *n = rint(x * M_LOG2E);
    const double r = fma(*n, -LN_2.low, fma(*n, -LN_2.high, x));
    return fma(r * r, exp_tail(r), r);
}

ELEMENTARY double own_exp(double x)
{
    double n;
    const double q = reduced_expm1(x, &n);
    return scaled_by(1 + q, n);
}

ELEMENTARY double own_expm1(double x)
{
    double n;
    const double q = reduced_expm1(x, &n), s = power_of_two(whole_number(limited(n, -60, 60)));
    const double large = scaled_by(1 + q, n), small = fma(s, q, s - 1);
    return x == 0 ? x : n > 60 ? large : small;
}

ELEMENTARY double own_tanh(double x)
{
    const double e = own_expm1(limited(2 * fabs(x), 0, 40));
    return copysign(e / (e + 2), x);
}

/* x = 2^k m, with m within sqrt(1/2) and sqrt(2). */
ELEMENTARY double mantissa_of(double x, double *k)
{
    const bool is_subnormal = x < 0x1p-1022;
    const uint64_t bits = bits_of_double(is_subnormal ? x * 0x1p54 : x);
    const uint64_t biased = (bits + (bits_of_double(1) - bits_of_double(M_SQRT1_2))) >> 52;
    *k = real_number((int64_t)biased) - (is_subnormal ? 1023 + 54 : 1023);
    return double_of_bits(bits - ((biased - 1023) << 52));
}

ELEMENTARY double log_or_special(double x, double found)
{
    const double special = x == 0 ? -INFINITY : x < 0 ? NAN : x;
    return ((x > 0) & (x < INFINITY)) ? found : special;
}

/* With s = (m - 1) / (m + 1) and z = s^2, ln m = 2 s + s z (2/3 + z times this). */
ELEMENTARY double log_tail(double z)
{
    return POLYNOMIAL(z, 2. / 25, 2. / 23, 2. / 21, 2. / 19, 2. / 17, 2. / 15, 2. / 13, 2. / 11,
                      2. / 9, 2. / 7, 2. / 5);
}

/* 2 s = f - s f, in which f is exact. */
ELEMENTARY double own_log(double x)
{
    double k;
    const double f = mantissa_of(x, &k) - 1, s = f / (f + 2), z = s * s;
    const double rest = fma(s, fma(z, fma(z, log_tail(z), 2. / 3), -f), k * LN_2.low);
    return log_or_special(x, fma(k, LN_2.high, f + rest));
}

ELEMENTARY double own_log1p(double x)
{
    const double u = 1 + x, lost = (x - (u - 1)) / u;
    return u == 1 ? x : own_log(u) + (((u > 0) & (u < INFINITY)) ? lost : 0);
}

ELEMENTARY double_double precise_log(double x)
{
    double k;
    const double m = mantissa_of(x, &k), f = m - 1;
    const double_double d = exact_sum(m, 1);
    const double inverse = 1 / d.high, quotient = f * inverse;
    const double_double s = {quotient, fma(-quotient, d.low, fma(-quotient, d.high, f)) * inverse};
    const double_double z = precise_product(s, s);
    double_double series = exact_sum(TWO_THIRDS.high, z.high * log_tail(z.high));
    series.low += TWO_THIRDS.low;
    const double_double rest = precise_product(precise_product(s, z), series);
    const double_double whole = precise_product((double_double){k, 0}, LN_2);
    const double_double of_m = exact_sum(2 * s.high, rest.high);
    const double_double sum = exact_sum(whole.high, of_m.high);
    return exact_sum(sum.high, sum.low + (of_m.low + (fma(2, s.low, rest.low) + whole.low)));
}

ELEMENTARY double own_log10(double x)
{
    const double_double found = precise_product(precise_log(x), LOG10_E);
    return log_or_special(x, found.high + found.low);
}

ELEMENTARY double own_power(double x, double y)
{
    const double size = fabs(x);
    double_double ln = precise_log(size);
    ln.high = log_or_special(size, ln.high);
    const double_double t = precise_product(ln, (double_double){y, 0});
    const double high = limited(t.high, -746, 710), low = high == t.high ? t.low : 0;
    const double n = rint(high * M_LOG2E);
    const double_double r = exact_sum(fma(n, -LN_2.high, high), fma(n, -LN_2.low, low));
    const double found = scaled_by(1 + (r.high + fma(r.high * r.high, exp_tail(r.high), r.low)), n);

    const bool is_whole = floor(y) == y, is_odd = is_whole & (floor(0.5 * y) != 0.5 * y);
    const double magnitude = ((size == 1) & (y == y)) ? 1 : found;
    const double with_sign = is_odd ? copysign(magnitude, x) : magnitude;
    return ((y == 0) | (x == 1)) ? 1 : ((x < 0) & (size < INFINITY) & !is_whole) ? NAN : with_sign;
}

/* x = n pi/2 + r. Beyond 2^40, three parts of pi/2 would not place r. */
typedef struct {
    double sine, cosine; /* of r */
    int64_t n;
} quarter_turns;

ELEMENTARY quarter_turns quarter_turns_of(double x)
{
    x = fabs(x) <= 0x1p40 ? x : NAN;
    const double n = rint(x * M_2_PI);
    const double r = fma(n, -REST_OF_HALF_PI, fma(n, -HALF_PI.low, fma(n, -HALF_PI.high, x)));
    const double z = r * r;
    const double odd = POLYNOMIAL(z, 1. / 355687428096000, -1. / 1307674368000, 1. / 6227020800,
                                  -1. / 39916800, 1. / 362880, -1. / 5040, 1. / 120, -1. / 6);
    const double even = POLYNOMIAL(z, 1. / 20922789888000, -1. / 87178291200, 1. / 479001600,
                                   -1. / 3628800, 1. / 40320, -1. / 720, 1. / 24, -1. / 2, 1);
    return (quarter_turns){x == 0 ? x : fma(r * z, odd, r), even, whole_number(n)};
}

/* sin(x + turns pi/2) */
ELEMENTARY double turned_sine(double x, uint64_t turns)
{
    const quarter_turns of = quarter_turns_of(x);
    const uint64_t n = (uint64_t)of.n + turns;
    const double size = n & 1 ? of.cosine : of.sine;
    return n & 2 ? -size : size;
}

ELEMENTARY double own_tan(double x)
{
    const quarter_turns of = quarter_turns_of(x);
    return (of.n & 1 ? -of.cosine : of.sine) / (of.n & 1 ? of.sine : of.cosine);
}

/* The angle is folded into the first octant, and from above pi/8 turned back by pi/4. */
ELEMENTARY double own_arctan2(double y, double x)
{
    const bool is_steep = fabs(y) > fabs(x), is_left = (int64_t)bits_of_double(x) < 0;
    const double lesser = is_steep ? fabs(x) : fabs(y), greater = is_steep ? fabs(y) : fabs(x);
    const double t = greater == lesser ? (greater == 0 ? 0 : 1) : lesser / greater;
    const bool is_turned = t > M_SQRT2 - 1;
    const double u = is_turned ? (t - 1) / (t + 1) : t, z = u * u;
    const double odd = POLYNOMIAL(z, 1. / 41, -1. / 39, 1. / 37, -1. / 35, 1. / 33, -1. / 31,
                                  1. / 29, -1. / 27, 1. / 25, -1. / 23, 1. / 21, -1. / 19, 1. / 17,
                                  -1. / 15, 1. / 13, -1. / 11, 1. / 9, -1. / 7, 1. / 5, -1. / 3);
    const double sign = is_steep != is_left ? -1 : 1, rest = sign * fma(u * z, odd, u);
    const double turns = (is_steep ? 1 : is_left ? 2 : 0) + (is_turned ? 0.5 * sign : 0);
    return copysign(fma(turns, HALF_PI.high, fma(turns, HALF_PI.low, rest)), y);
}

/* C's fmod, which is exact. Each round takes off up to 50 bits of the quotient. */
ELEMENTARY double truncated_remainder(double a, double b)
{
    const double unit = fabs(b);
    double rest = fabs(a) < INFINITY && unit > 0 ? fabs(a) : NAN;
    while (rest >= unit) {
        double divisor = unit;
        while (rest > divisor * 0x1p50) divisor *= 0x1p50;
        rest = fma(-floor(rest / divisor), divisor, rest);
        if (rest < 0) rest += divisor;
    }
    return copysign(rest, a);
}

/* Python's, whose remainder has the divisor's sign. */
ELEMENTARY double own_modulo(double a, double b)
{
    const double rest = truncated_remainder(a, b);
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

ELEMENTARY double own_floor_divide(double a, double b)
{
    const double rest = truncated_remainder(a, b);
    const double whole = rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
    return b == 0 ? a / b : whole == 0 ? copysign(0, a / b) : whole;
}

/* Integers wrap around, and division by 0 gives 0. */
ELEMENTARY int64_t whole_modulo(int64_t a, int64_t b)
{
    const int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}

ELEMENTARY int64_t whole_floor_divide(int64_t a, int64_t b)
{
    if (b == 0 || b == -1) return (int64_t)((uint64_t)a * (uint64_t)b);
    return a / b - (a % b && (a < 0) != (b < 0));
}

ELEMENTARY int64_t whole_power(int64_t base, int64_t exponent)
{
    uint64_t found = 1;
    for (uint64_t square = base; exponent > 0; exponent >>= 1, square *= square)
        if (exponent & 1) found *= square;
    return (int64_t)found;
}

/* For y = -1/2, -3/2 or 3/2. The scale keeps x sqrt(x) in range wherever the result is. */
ELEMENTARY double own_half_power(double x, double y)
{
    const double base = x == -INFINITY ? INFINITY : x + 0, scale = base > 1 ? 0x1p-64 : 0x1p64;
    const double scaled = (y == -0.5 ? scale : scale * base) * sqrt(base);
    return (y < 0 ? scale : scaled) / (y < 0 ? scaled : scale);
}
