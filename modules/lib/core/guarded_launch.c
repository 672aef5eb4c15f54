/* Every launch on a GPU passes through here, so that a kernel's fault fails the step. */
#include "core/device.h"
#include "core/device_faults.h"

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
