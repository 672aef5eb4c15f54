#include "ranks/log.h"

#include "ranks/comm.h"

#include <stdarg.h>
#include <stdio.h>

enum { MOST_HUSHED_WARNINGS = 10 };

static bool hushed, silenced;
static int hushed_warnings;

void log_silence(void) { silenced = true; }

bool log_hush(bool is_hushed)
{
    const bool before = hushed;
    return hushed = is_hushed, before;
}

static void say(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
    if (comm_rank() != 0) return;
    fputs(prefix, stream);
    vfprintf(stream, format, arguments);
    fputc('\n', stream);
    fflush(stream);
}

void log_line(const char *format, ...)
{
    if (hushed || silenced) return;
    va_list arguments;
    va_start(arguments, format);
    say(stdout, "", format, arguments);
    va_end(arguments);
}

void warn(const char *format, ...)
{
    if (hushed && hushed_warnings > MOST_HUSHED_WARNINGS) return;
    if (hushed && hushed_warnings++ == MOST_HUSHED_WARNINGS)
        format = "further warnings from within loops are left out";
    va_list arguments;
    va_start(arguments, format);
    say(stderr, "warning: ", format, arguments);
    va_end(arguments);
}
