#include "data/context.h"

#include "ranks/comm.h"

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

pause_request should_pause(context *run) { return run->poll ? run->poll(run, true) : GO_ON; }

void pause_with(context *run, pause_request request, struct record *state, const char *done)
{
    if (all_ok() && run->save_state) run->save_state(run, state);
    if (request == SAVE_AND_STOP) fail(JOB_STOPPED, "after %s", done);
}

bool stop_if_asked(context *run)
{
    if (!run->poll || run->poll(run, false) != SAVE_AND_STOP) return false;
    fail(JOB_STOPPED, "in this step, which will start again");
    return true;
}
