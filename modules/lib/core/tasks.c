#include "core/tasks.h"

#include "core/error.h"

#include <omp.h>

void run_tasks(int threads, range tasks, void (*work)(void *shared, int thread, int64_t task),
               void *shared)
{
    if (threads == 1 || tasks.count <= 1 || failed()) {
        for (int64_t i = 0; i < tasks.count && !failed(); i++) work(shared, 0, tasks.first + i);
        return;
    }
    failure first = {JOB_FINISHED};
    int64_t first_failed = INT64_MAX;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (int64_t task = tasks.first; task < tasks.first + tasks.count; task++) {
        work(shared, omp_get_thread_num(), task);
        const failure own = take_failure();
#pragma omp critical(first_failure)
        if (own.code != JOB_FINISHED && task < first_failed) first = own, first_failed = task;
    }
    restore_failure(&first);
}
