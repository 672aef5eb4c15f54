#include "ranks/launcher.h"

#include "core/text.h"

#include <stdlib.h>

/* From the first of the variables that is set. Slurm's come last in each list, since the ranks of
 * an mpirun inherit them from the batch script. */
static int first_number(const char *const *variables, int otherwise)
{
    for (; *variables; variables++) {
        const char *text = getenv(*variables);
        int64_t number = 0;
        if (text && scan_integer(text, &number) && number >= 0 && number <= INT32_MAX)
            return (int)number;
    }
    return otherwise;
}

int launcher_node_rank(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_LOCAL_RANK",
                                            "MV2_COMM_WORLD_LOCAL_RANK",
                                            "MPI_LOCALRANKID",
                                            "PALS_LOCAL_RANKID",
                                            "FLUX_TASK_LOCAL_ID",
                                            "SLURM_LOCALID",
                                            NULL};
    return first_number(variables, -1);
}

bool is_launched(void)
{
    return launcher_node_rank() >= 0 || getenv("PMI_RANK") || getenv("PMIX_RANK");
}

int launcher_processes(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                            "SLURM_STEP_NUM_TASKS", NULL};
    return first_number(variables, 1);
}
