/* Preloaded, it counts through PMPI how the ranks wait for their sums. A reduction is hidden if a
 * halo was sent between its start and the wait for it. Rank 0 prints the counts at the end. */
#include <mpi.h>
#include <stdio.h>

/* A solver's have up to three sums, and the votes on stopping more. */
enum { MOST_SUMS = 3, MOST_IN_FLIGHT = 8 };

static struct {
    const MPI_Request *request;
    long sends_before;
} in_flight[MOST_IN_FLIGHT];

static long sends, hidden, exposed;

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    sends++;
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    exposed++;
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    int slot = 0;
    while (slot + 1 < MOST_IN_FLIGHT && in_flight[slot].request) slot++;
    if (count <= MOST_SUMS) in_flight[slot].request = request, in_flight[slot].sends_before = sends;
    return PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    for (int slot = 0; slot < MOST_IN_FLIGHT; slot++) {
        if (in_flight[slot].request != request) continue;
        ++*(sends > in_flight[slot].sends_before ? &hidden : &exposed);
        in_flight[slot].request = NULL;
    }
    return PMPI_Wait(request, status);
}

int MPI_Finalize(void)
{
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        printf("reductions: %ld hidden, %ld exposed; %ld sends\n", hidden, exposed, sends);
    return PMPI_Finalize();
}
