/* When a kernel fails, LLVM's offload runtime aborts the process. Here that becomes a failure of
 * the step, so that the job still writes what it has. The device is then lost, and is not used
 * again. */
#pragma once

#include <stdbool.h>

/* After MPI has started, which takes the same signal. */
void catch_device_faults(void);

/* Makes a call into the runtime, unless the device is lost. False if it is, before or after. */
bool call_offload_runtime(void (*call)(void *), void *argument);

/* If so, the process must end without exit handlers, in which the runtime would abort. */
bool device_is_lost(void);
