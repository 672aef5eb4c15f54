/* Independent series of kernels, each launched by a host thread of its own. */
#pragma once

#include "core/arithmetic.h"

/* A task must not communicate. Of several failures, that of the first task is kept. A lone task
 * runs on the caller's thread, and its kernels on all. */
void run_tasks(int threads, range tasks, void (*work)(void *shared, int thread, int64_t task),
               void *shared);
