#include "core/number_format.h"

#include <math.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the readers assume little-endian hosts");

number_format native_format(element_type type)
{
    return (number_format){type == INT64 ? SIGNED_NUMBER : REAL_NUMBER, (int)element_size(type)};
}

element_type natural_type(number_format of)
{
    return of.kind != REAL_NUMBER ? INT64 : of.bytes <= 4 ? FLOAT32 : FLOAT64;
}

double default_fill(number_format of)
{
    const double values = ldexp(1, 8 * of.bytes);
    if (of.kind == REAL_NUMBER) return 0x1.ep122;
    return of.kind == UNSIGNED_NUMBER ? values - 1 : 1 - values / 2;
}

#define SWAP_ALL(bits)                  \
    for (int64_t i = 0; i < count; i++) \
    ((uint##bits##_t *)numbers)[i] = __builtin_bswap##bits(((uint##bits##_t *)numbers)[i])

void swap_to_native(number_format of, void *numbers, int64_t count)
{
    switch (of.is_big_endian ? of.bytes : 1) {
    case 2: SWAP_ALL(16); break;
    case 4: SWAP_ALL(32); break;
    case 8: SWAP_ALL(64); break;
    default: break;
    }
}

/* IEEE binary16: a sign, 5 bits of exponent and 10 of fraction. */
static double real_of_half(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                        : exponent     ? ldexp(fraction + 1024, exponent - 25)
                                       : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

#define WIDEN(from, type, to) \
    for (int64_t i = 0; i < count; i++) (to)[i] = (type)((const from *)numbers)[i]

#define WIDEN_INTEGERS(type, to)                               \
    switch (of.kind == SIGNED_NUMBER ? -of.bytes : of.bytes) { \
    case -1: WIDEN(int8_t, type, to); break;                   \
    case -2: WIDEN(int16_t, type, to); break;                  \
    case -4: WIDEN(int32_t, type, to); break;                  \
    case -8: WIDEN(int64_t, type, to); break;                  \
    case 1: WIDEN(uint8_t, type, to); break;                   \
    case 2: WIDEN(uint16_t, type, to); break;                  \
    case 4: WIDEN(uint32_t, type, to); break;                  \
    default: WIDEN(uint64_t, type, to);                        \
    }

void widen_to_reals(number_format of, const void *numbers, int64_t count, double *reals)
{
    if (of.kind != REAL_NUMBER) {
        WIDEN_INTEGERS(double, reals)
    } else if (of.bytes == 8) {
        WIDEN(double, double, reals);
    } else if (of.bytes == 4) {
        WIDEN(float, double, reals);
    } else {
        for (int64_t i = 0; i < count; i++) reals[i] = real_of_half(((const uint16_t *)numbers)[i]);
    }
}

void widen_to_integers(number_format of, const void *numbers, int64_t count, int64_t *integers)
{
    WIDEN_INTEGERS(int64_t, integers)
}

#define NARROW(type) \
    for (int64_t i = 0; i < count; i++) ((type *)numbers)[i] = (type)integers[i]

void narrow_integers(number_format to, const int64_t *integers, int64_t count, void *numbers)
{
    switch (to.bytes) {
    case 1: NARROW(uint8_t); break;
    case 2: NARROW(uint16_t); break;
    case 4: NARROW(uint32_t); break;
    default: NARROW(int64_t);
    }
}
