#include "units.h"

#include "core/memory.h"
#include "core/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

/* KB is 1000 bytes. KiB is 1024, and so is K, as in Slurm. */
bool read_bytes(const char *word, int64_t *bytes)
{
    static const char prefixes[] = "kmgtp";
    double amount = 0;
    const char *unit = scan_real(skip_spaces(word), &amount);
    if (!unit) return false;
    unit = skip_spaces(unit);
    const char *prefix = *unit ? strchr(prefixes, *unit | ' ') : NULL;
    const char *rest = unit + (prefix != NULL);
    const bool is_b = strcasecmp(rest, "b") == 0;
    if (prefix) amount *= pow(is_b ? 1000 : 1024, (double)(prefix - prefixes + 1));
    if (!(amount >= 1 && amount <= 0x1p62)) return false;
    *bytes = (int64_t)amount;
    return !*rest || is_b || strcasecmp(rest, prefix ? "ib" : "bytes") == 0;
}

/* Slurm's M:S, H:M:S, D-H, D-H:M and D-H:M:S. */
static bool read_clock(const char *word, double *seconds)
{
    static const double units[] = {86400, 3600, 60, 1};
    int colons = 0;
    for (const char *at = word; *at; at++) colons += *at == ':';
    const bool has_days = strchr(word, '-');
    char *end = NULL;
    for (int unit = has_days ? 0 : 3 - colons;
         unit >= 0 && unit < COUNT_OF(units) && isdigit((uint8_t)*word); unit++, word = end + 1) {
        *seconds += units[unit] * (double)strtoull(word, &end, 10);
        if (!*skip_spaces(end)) return true;
        if (*end != (has_days && unit == 0 ? '-' : ':') || (!has_days && colons > 2)) break;
    }
    return false;
}

/* The seconds in a unit, which may be any start of its name; 0 if it is none. */
static double unit_seconds(const char *unit, size_t length)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"seconds", 1},  {"secs", 1},   {"minutes", 60}, {"mins", 60},
                 {"hours", 3600}, {"hrs", 3600}, {"days", 86400}};
    for (int i = 0; i < COUNT_OF(units); i++)
        if (length && strncasecmp(unit, units[i].name, length) == 0) return units[i].seconds;
    return 0;
}

bool read_duration(const char *word, double *seconds)
{
    word = skip_spaces(word);
    *seconds = 0;
    if (!word[strspn(word, "0123456789:- ")] && strpbrk(word, ":-"))
        return read_clock(word, seconds);
    for (const char *at = word; *at;) {
        char *end = NULL;
        const double amount = isdigit((uint8_t)*at) || *at == '.' ? strtod(at, &end) : NAN;
        if (!isfinite(amount) || end == at) return false;
        const char *unit = skip_spaces(end);
        size_t length = 0;
        while (isalpha((uint8_t)unit[length])) length++;
        const double each = at == word && !*unit ? 1 : unit_seconds(unit, length);
        if (!each) return false;
        *seconds += amount * each;
        at = skip_spaces(unit + length);
    }
    return *word && isfinite(*seconds);
}
