#include "io/time_units.h"

#include <string.h>
#include <strings.h>
#include <time.h>

typedef struct {
    double unit, epoch; /* in seconds */
} time_scale;

/* Before 1583, the standard calendar is the Julian one. */
static bool is_gregorian(const char *calendar, const struct tm *date)
{
    if (calendar && strcasecmp(calendar, "proleptic_gregorian") == 0) return true;
    return (!calendar || strcasecmp(calendar, "standard") == 0 ||
            strcasecmp(calendar, "gregorian") == 0) &&
           date->tm_year + 1900 >= 1583;
}

static bool read_time_scale(const attributes *about, time_scale *found)
{
    static const struct {
        const char *format;
        double seconds;
    } units[] = {{"days since %F", 86400},
                 {"hours since %F", 3600},
                 {"minutes since %F", 60},
                 {"seconds since %F", 1}};
    const char *text = find_attribute(about, "units", ATTRIBUTE_TEXT);
    for (int i = 0; text && i < COUNT_OF(units); i++) {
        struct tm date = {0};
        const char *rest = strptime(text, units[i].format, &date);
        if (rest && *rest) rest = strptime(rest + 1, "%T", &date);
        if (!rest || (*rest && strcmp(rest, "Z") != 0 && strcmp(rest, " UTC") != 0)) continue;
        *found = (time_scale){units[i].seconds, (double)timegm(&date)};
        return is_gregorian(find_attribute(about, "calendar", ATTRIBUTE_TEXT), &date);
    }
    return false;
}

bool convert_times(const attributes *from, const attributes *to, double *scale, double *offset)
{
    time_scale source, target;
    if (!read_time_scale(from, &source) || !read_time_scale(to, &target)) return false;
    *scale = source.unit / target.unit;
    *offset = (source.epoch - target.epoch) / target.unit;
    return true;
}
