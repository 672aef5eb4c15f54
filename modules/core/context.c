#include "core/context.h"

#include <stdarg.h>
#include <stdio.h>

void report_progress(context *run, const char *format, ...)
{
    if (!run->progress) return;
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    run->progress(run, text);
}

bool should_stop(context *run) { return run->should_stop && run->should_stop(run); }

bool stop_if_asked(context *run)
{
    return should_stop(run) && !fail(JOB_STOPPED, "stopped, and will start again");
}
