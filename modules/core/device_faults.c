#include "core/device_faults.h"

#include "core/device.h"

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

#if OFFLOAD_BUILD

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names, for --wrap=__tgt_target_kernel
int __real___tgt_target_kernel(void *place, int64_t device, int32_t teams, int32_t threads,
                               void *kernel, void *arguments);

typedef struct {
    void *place, *kernel, *arguments;
    int64_t device;
    int32_t teams, threads;
    int status;
} kernel_launch;

static void launch_kernel(void *data)
{
    kernel_launch *one = data;
    one->status = __real___tgt_target_kernel(one->place, one->device, one->teams, one->threads,
                                             one->kernel, one->arguments);
}

/* After any status but 0, the caller would run the kernel on the host, with the device's pointers.
 */
int __wrap___tgt_target_kernel(void *place, int64_t device, int32_t teams, int32_t threads,
                               void *kernel, void *arguments)
{
    kernel_launch one = {place, kernel, arguments, device, teams, threads};
    if (!call_offload_runtime(launch_kernel, &one) || one.status)
        fail(STEP_FAILED, "a kernel failed on %s, which cannot be used again; try device=cpu",
             device_description().text);
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier)

#endif
