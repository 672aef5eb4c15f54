/* Preloaded into any MPI program, this makes each all-reduce or all-gather complete no sooner than
 * REDUCTION_DELAY seconds after it began, as on a large machine. Work done meanwhile hides that. */
#include <mpi.h>
#include <stdlib.h>

enum { MOST_IN_FLIGHT = 16 };

static struct {
    MPI_Request request;
    double due;
} in_flight[MOST_IN_FLIGHT];
static int count_in_flight;

static double due_time(void)
{
    const char *delay = getenv("REDUCTION_DELAY");
    return PMPI_Wtime() + (delay ? strtod(delay, NULL) : 0);
}

static void wait_until(double due)
{
    while (PMPI_Wtime() < due) continue;
}

static int find(MPI_Request request)
{
    int i = count_in_flight - 1;
    while (i >= 0 && in_flight[i].request != request) i--;
    return i;
}

static void forget(int i) { in_flight[i] = in_flight[--count_in_flight]; }

int MPI_Allreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm ranks)
{
    const double due = due_time();
    const int status = PMPI_Allreduce(from, to, count, type, op, ranks);
    wait_until(due);
    return status;
}

int MPI_Allgatherv(const void *from, int count, MPI_Datatype type, void *to, const int counts[],
                   const int firsts[], MPI_Datatype to_type, MPI_Comm ranks)
{
    const double due = due_time();
    const int status = PMPI_Allgatherv(from, count, type, to, counts, firsts, to_type, ranks);
    wait_until(due);
    return status;
}

int MPI_Iallreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm ranks, MPI_Request *request)
{
    const double due = due_time();
    const int status = PMPI_Iallreduce(from, to, count, type, op, ranks, request);
    if (count_in_flight == MOST_IN_FLIGHT) abort();
    in_flight[count_in_flight].request = *request;
    in_flight[count_in_flight++].due = due;
    return status;
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    const int i = find(*request);
    const int result = PMPI_Wait(request, status);
    if (i < 0) return result;
    wait_until(in_flight[i].due);
    forget(i);
    return result;
}

/* Before it is due, a reduction still advances. */
int MPI_Test(MPI_Request *request, int *is_done, MPI_Status *status)
{
    const int i = find(*request);
    if (i >= 0 && PMPI_Wtime() < in_flight[i].due) {
        const int result = PMPI_Request_get_status(*request, is_done, status);
        *is_done = 0;
        return result;
    }
    const int result = PMPI_Test(request, is_done, status);
    if (i >= 0 && *is_done) forget(i);
    return result;
}
