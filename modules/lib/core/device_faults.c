#include "core/device_faults.h"

#include <setjmp.h>
#include <signal.h>

static _Atomic bool is_lost;
static _Thread_local sigjmp_buf *way_out;
static struct sigaction earlier;

bool device_is_lost(void) { return is_lost; }

/* POSIX lets a handler of SIGABRT leave abort() by a jump. Any other abort takes its course. */
static void leave_runtime(int number)
{
    if (way_out) siglongjmp(*way_out, 1);
    sigaction(number, &earlier, NULL);
    raise(number);
}

void catch_device_faults(void)
{
    const struct sigaction caught = {.sa_handler = leave_runtime, .sa_flags = SA_NODEFER};
    struct sigaction replaced;
    sigaction(SIGABRT, &caught, &replaced);
    if (replaced.sa_handler != leave_runtime) earlier = replaced;
}

bool call_offload_runtime(void (*call)(void *), void *argument)
{
    sigjmp_buf here;
    if (is_lost) return false;
    if (sigsetjmp(here, false)) {
        is_lost = true;
    } else {
        way_out = &here;
        call(argument);
    }
    way_out = NULL;
    return !is_lost;
}
