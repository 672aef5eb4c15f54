/* strtod alone knows no Fortran, and is most of the time it takes to read a matrix, so it is kept
 * for the numbers that a short exact computation cannot settle. */
#include "core/numbers.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { EXACT_DIGITS = 19, LONGEST_NUMBER = 1000 };

static bool is_digit(char c) { return (unsigned)(c - '0') < 10; }

static const char *scan_digits(const char *at, uint64_t *value)
{
    uint64_t sum = *value;
    for (; is_digit(*at); at++) sum = sum * 10 + (uint64_t)(*at - '0');
    *value = sum;
    return at;
}

/* Fortran drops the letter from an exponent of three digits. */
static const char *scan_exponent(const char *from, bool after_point, int *exponent)
{
    const bool letter = (*from | ' ') == 'e' || (*from | ' ') == 'd';
    const char *at = from + letter;
    const bool negative = *at == '-';
    at += negative || *at == '+';
    const char *const digits = at;
    int size = 0;
    for (; is_digit(*at); at++) size = (int)least(size * 10 + (*at - '0'), 99999);
    if (at == digits || !(letter || (after_point && at - digits == 3))) return from;
    *exponent = negative ? -size : size;
    return at;
}

/* mantissa * 10^exponent, where one rounding, or one in a wider type, decides the double. */
static bool scale_exactly(uint64_t mantissa, int exponent, double *value)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (abs(exponent) >= COUNT_OF(powers)) return false;
    const double power = powers[abs(exponent)];
    if (mantissa >> DBL_MANT_DIG == 0) {
        *value = exponent < 0 ? (double)mantissa / power : (double)mantissa * power;
        return true;
    }
    const long double wide =
        exponent < 0 ? (long double)mantissa / power : (long double)mantissa * power;
    *value = (double)(wide * (1 - 2 * LDBL_EPSILON));
    return *value == (double)(wide * (1 + 2 * LDBL_EPSILON));
}

static const char *scan_word(const char *from, const char *unsigned_part, double *value)
{
    if (strncasecmp(unsigned_part, "inf", 3) != 0 && strncasecmp(unsigned_part, "nan", 3) != 0)
        return NULL;
    char *end = NULL;
    *value = strtod(from, &end);
    return end;
}

const char *scan_real(const char *from, double *value)
{
    const bool negative = *from == '-';
    const char *const start = from + (negative || *from == '+');
    uint64_t mantissa = 0;
    const char *const point = scan_digits(start, &mantissa);
    const bool has_point = *point == '.';
    const char *const last = has_point ? scan_digits(point + 1, &mantissa) : point;
    int64_t digits = last - start - has_point;
    if (!digits) return scan_word(from, start, value);
    if (digits > LONGEST_NUMBER) return NULL;
    for (const char *at = start; digits > EXACT_DIGITS && (*at == '0' || *at == '.'); at++)
        digits -= *at == '0';

    int exponent = 0;
    const char *const end = scan_exponent(last, has_point, &exponent);
    const int decimals = (int)(last - point - has_point);
    if (digits > EXACT_DIGITS || !scale_exactly(mantissa, exponent - decimals, value)) {
        char spelt[LONGEST_NUMBER + 16];
        snprintf(spelt, sizeof spelt, "%.*se%d", (int)(last - start), start, exponent);
        *value = strtod(spelt, NULL);
        if (isinf(*value)) return NULL;
    }
    if (negative) *value = -*value;
    return end;
}

const char *scan_integer(const char *from, int64_t *value)
{
    const bool negative = *from == '-';
    const char *const start = from + (negative || *from == '+');
    uint64_t size = 0;
    const char *end = scan_digits(start, &size);
    const bool plain = *end != '.' && (*end | ' ') != 'e' && (*end | ' ') != 'd';
    if (plain && end > start && end - start <= EXACT_DIGITS && size <= INT64_MAX) {
        *value = negative ? -(int64_t)size : (int64_t)size;
        return end;
    }
    double real = 0;
    end = scan_real(from, &real);
    if (!end || !(fabs(real) <= 0x1p53) || real != floor(real)) return NULL;
    *value = (int64_t)real;
    return end;
}
