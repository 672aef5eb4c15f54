#include "ranks/partition.h"

partition even_partition(int64_t total) { return (partition){total, own_share(total)}; }

partition partition_of_counts(int64_t own_count)
{
    int64_t *firsts = allocate_zeroed(comm_size() + 1, sizeof *firsts);
    if (!all_ok()) {
        release(firsts);
        return (partition){0};
    }
    MPI_Allgather(&own_count, 1, MPI_INT64_T, firsts + 1, 1, MPI_INT64_T, comm_ranks());
    for (int rank = 0; rank < comm_size(); rank++) firsts[rank + 1] += firsts[rank];
    return (partition){firsts[comm_size()], {firsts[comm_rank()], own_count}, firsts};
}

partition partition_copy(const partition *of)
{
    return (partition){of->total, of->own,
                       of->firsts ? duplicate(of->firsts, comm_size() + 1, sizeof *of->firsts)
                                  : NULL};
}

void partition_free(partition *of)
{
    release(of->firsts);
    of->firsts = NULL;
}

range partition_range(const partition *of, int rank)
{
    if (!of->firsts) return share_of(of->total, rank, comm_size());
    return (range){of->firsts[rank], of->firsts[rank + 1] - of->firsts[rank]};
}

int partition_owner(const partition *of, int64_t index)
{
    if (!of->firsts) {
        const int64_t each = of->total / comm_size(), larger = of->total % comm_size();
        return (int)(index < larger * (each + 1) ? index / (each + 1) : (index - larger) / each);
    }
    /* The last rank that starts no later, which passes over those with nothing. */
    int low = 0, high = comm_size();
    while (high - low > 1) {
        const int middle = low + (high - low) / 2;
        if (of->firsts[middle] <= index)
            low = middle;
        else
            high = middle;
    }
    return low;
}
