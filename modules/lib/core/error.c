#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local failure current;

bool fail(exit_code code, const char *format, ...)
{
    if (failed()) return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current.message, sizeof current.message, format, arguments);
    va_end(arguments);
    current.code = code;
    return false;
}

void locate_failure(const char *format, ...)
{
    if (!failed()) return;
    char place[sizeof current.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    const failure cause = take_failure();
    fail(cause.code, "%s: %s", place, cause.message);
}

bool failed(void) { return current.code != JOB_FINISHED; }
bool failed_with(exit_code code) { return current.code == code; }

bool ran_out_of_memory(void)
{
    return failed_with(STEP_FAILED) && strstr(current.message, "out of memory");
}

failure take_failure(void)
{
    const failure taken = current;
    memset(&current, 0, sizeof current);
    return taken;
}

void restore_failure(const failure *earlier)
{
    if (earlier->code != JOB_FINISHED) current = *earlier;
}

void share_failure_with_team(void)
{
    static failure shared;
    const failure own = take_failure();
#pragma omp critical(shared_failure)
    if (own.code != JOB_FINISHED) shared = own;
#pragma omp barrier
#pragma omp masked
    {
        restore_failure(&shared);
        shared.code = JOB_FINISHED;
    }
}
