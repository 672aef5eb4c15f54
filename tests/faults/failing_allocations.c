/* failing-allocations DECK RANK STRIDE: runs a job again and again, with each STRIDE-th allocation
 * of one rank refused in turn. Every run must end on all ranks, blame memory, and free all it took.
 */
#include "../../app/job.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/timers.h"
#include "ranks/comm.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int64_t until_refusal = -1;

/* The linker's --wrap sends the product's own calls here. */
// NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage)
int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
void *__real_realloc(void *memory, size_t bytes);

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    return until_refusal-- == 0 ? ENOMEM : __real_posix_memalign(memory, alignment, bytes);
}

void *__wrap_realloc(void *memory, size_t bytes)
{
    return until_refusal-- == 0 ? NULL : __real_realloc(memory, bytes);
}
// NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage)

int main(int count, char **words)
{
    comm_start();
    const int64_t rank = strtol(words[count - 2], NULL, 10),
                  stride = strtol(words[count - 1], NULL, 10);
    char *command[] = {"kerndeck", "run", words[1]};
    int64_t runs = 0, faults = 0, forgiven = 0;
    for (bool was_refused = true; was_refused; runs++) {
        until_refusal = comm_rank() == rank ? runs * stride : -1;
        do_job(COUNT_OF(command), command, false, wall_seconds());
        all_ok();
        was_refused = comm_max(comm_rank() == rank && until_refusal < 0);
        const failure outcome = take_failure();
        const bool is_right = was_refused
                                  ? outcome.code == STEP_FAILED && strstr(outcome.message, "memory")
                                  : outcome.code == JOB_FINISHED;
        /* The XDMF file is the last thing written, and only warns. */
        if ((is_right || (outcome.code == JOB_FINISHED && was_refused && forgiven++ == 0)) &&
            !memory_held())
            continue;
        fprintf(stderr, "FAULT at allocation %ld: exit %d, %ld bytes held: %s\n", runs * stride,
                outcome.code, memory_held(), outcome.message);
        faults++;
    }
    if (comm_rank() == 0) fprintf(stderr, "%ld runs\n", runs);
    comm_finish();
    return faults > 0;
}
