#include "ranks/cores.h"

#include "core/memory.h"
#include "core/system.h"
#include "core/text.h"
#include "ranks/comm.h"
#include "ranks/log.h"

#include <math.h>
#include <omp.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

static cpu_set_t own;

/* OpenBLAS loads libgomp, which under OMP_PROC_BIND pins the process to one core before main(). The
 * launcher's binding is noted before any library starts, and put back before LLVM's runtime looks.
 */
static void note_binding(void) { sched_getaffinity(0, sizeof own, &own); }
BEFORE_LIBRARIES static void (*const first_of_all)(void) = note_binding;

__attribute__((constructor(101))) static void restore_binding(void)
{
    sched_setaffinity(0, sizeof own, &own);
}

/* For each core, how many of the node's ranks have it in their set. Returns the cores in any. */
static int count_users(const cpu_set_t *cores, MPI_Comm node, int users[CPU_SETSIZE])
{
    for (int core = 0; core < CPU_SETSIZE; core++) users[core] = CPU_ISSET(core, cores) != 0;
    MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, node);
    int used = 0;
    for (int core = 0; core < CPU_SETSIZE; core++) used += users[core] > 0;
    return used;
}

/* A quota is divided among the ranks in the control group that has it. */
static int share_of_quota(MPI_Comm node)
{
    const group_limit limit = cores_allowed("");
    MPI_Comm group = MPI_COMM_NULL;
    MPI_Comm_split(node, (int)(limit.group & INT32_MAX), 0, &group);
    int rank = 0, ranks = 1;
    MPI_Comm_rank(group, &rank);
    MPI_Comm_size(group, &ranks);
    MPI_Comm_free(&group);
    return (int)share_of((int64_t)fmin(limit.amount, CPU_SETSIZE), rank, ranks).count;
}

core_share share_cores(void)
{
    core_share share = {0};
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &share.node_rank);
    MPI_Comm_size(node, &share.node_ranks);

    /* The launcher's own cores are those that it could have given out. */
    cpu_set_t offered;
    CPU_ZERO(&offered);
    sched_getaffinity(getppid(), sizeof offered, &offered);
    int users[CPU_SETSIZE];
    const int quota = share_of_quota(node);
    int granted = quota;
    MPI_Allreduce(MPI_IN_PLACE, &granted, 1, MPI_INT, MPI_SUM, node);
    const int available = (int)least(count_users(&offered, node, users), granted);
    const int bound = (int)least(count_users(&own, node, users), granted);

    /* Cores are dealt in turn to the ranks that may use them, so that none is left over. */
    int before[CPU_SETSIZE];
    for (int core = 0; core < CPU_SETSIZE; core++) before[core] = CPU_ISSET(core, &own) != 0;
    MPI_Scan(MPI_IN_PLACE, before, CPU_SETSIZE, MPI_INT, MPI_SUM, node);
    int dealt = 0, seen = 0;
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &own)) dealt += seen++ % users[core] == before[core] - 1;
    const bool chosen = getenv("OMP_NUM_THREADS") != NULL;
    share.threads = chosen ? omp_get_max_threads() : (int)greatest(least(dealt, quota), 1);

    int node_threads = share.threads;
    MPI_Allreduce(MPI_IN_PLACE, &node_threads, 1, MPI_INT, MPI_SUM, node);
    MPI_Comm_free(&node);
    const int64_t idle = comm_max(chosen && node_threads <= bound ? 0 : available - bound);
    const int64_t excess = comm_max(node_threads > share.node_ranks ? node_threads - bound : 0);
    if (idle > 0)
        warn("the launcher's binding leaves %s of a node idle; give mpirun --bind-to none or "
             "--map-by slot:PE=N, or srun --cpus-per-task=N",
             counted(idle, "core").text);
    else if (excess > 0)
        warn("OMP_NUM_THREADS oversubscribes a node by %s; unset it to share the cores evenly",
             counted(excess, "thread").text);
    return share;
}
