#include "ranks/log.h"

#include "ranks/comm.h"

#include <stdarg.h>
#include <stdio.h>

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
    va_list arguments;
    va_start(arguments, format);
    say(stdout, "", format, arguments);
    va_end(arguments);
}

void warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(stderr, "warning: ", format, arguments);
    va_end(arguments);
}
