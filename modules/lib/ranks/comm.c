#include "ranks/comm.h"

#include <string.h>

static int this_rank, rank_count = 1;
static reduction *in_flight;

void comm_start(void)
{
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &this_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
}

void comm_finish(void) { MPI_Finalize(); }
int comm_rank(void) { return this_rank; }
int comm_size(void) { return rank_count; }

bool all_ok(void)
{
    const int first = (int)comm_min(failed() ? this_rank : rank_count);
    if (first == rank_count) return true;
    failure shared = take_failure();
    MPI_Bcast(&shared, sizeof shared, MPI_BYTE, first, MPI_COMM_WORLD);
    restore_failure(&shared);
    return false;
}

range own_share(int64_t total) { return share_of(total, this_rank, rank_count); }

int owner_of(int64_t index, int64_t total)
{
    const int64_t each = total / rank_count, larger = total % rank_count;
    return (int)(index < larger * (each + 1) ? index / (each + 1) : (index - larger) / each);
}

static int64_t combine_integers(int64_t value, MPI_Op how)
{
    if (rank_count > 1) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, how, MPI_COMM_WORLD);
    return value;
}

static double combine_reals(double value, MPI_Op how)
{
    if (rank_count > 1) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, how, MPI_COMM_WORLD);
    return value;
}

int64_t comm_sum(int64_t value) { return combine_integers(value, MPI_SUM); }
int64_t comm_min(int64_t value) { return combine_integers(value, MPI_MIN); }
int64_t comm_max(int64_t value) { return combine_integers(value, MPI_MAX); }
double comm_sum_real(double value) { return combine_reals(value, MPI_SUM); }
double comm_max_real(double value) { return combine_reals(value, MPI_MAX); }

void spread_over_ranks(double value, double spread[3])
{
    spread[0] = -comm_max_real(-value);
    spread[1] = comm_sum_real(value) / comm_size();
    spread[2] = comm_max_real(value);
}

int64_t comm_sum_before(int64_t value)
{
    int64_t through = 0;
    MPI_Scan(&value, &through, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return through - value;
}

bool comm_share_parts(void *array, range own, size_t size)
{
    SCOPED_MEMORY range *parts = allocate(rank_count, sizeof *parts);
    if (!all_ok()) return false;
    MPI_Allgather(&own, 2, MPI_INT64_T, parts, 2, MPI_INT64_T, MPI_COMM_WORLD);
    for (int rank = 0; rank < rank_count; rank++) {
        char *part = (char *)array + parts[rank].first * size;
        const int64_t bytes = parts[rank].count * (int64_t)size;
        for (int64_t done = 0; done < bytes; done += LARGEST_MESSAGE)
            MPI_Bcast(part + done, (int)least(bytes - done, LARGEST_MESSAGE), MPI_BYTE, rank,
                      MPI_COMM_WORLD);
    }
    return true;
}

static int destination(const char *item, int64_t total)
{
    int64_t index = 0;
    memcpy(&index, item, sizeof index);
    return owner_of(index, total);
}

/* Starts the transfer of bytes[rank] consecutive bytes to or from each rank in turn. */
static MPI_Request *start_transfers(char *data, const int64_t *bytes, bool sending,
                                    MPI_Request *request)
{
    for (int rank = 0; rank < rank_count; data += bytes[rank++]) {
        for (int64_t done = 0; done < bytes[rank]; done += LARGEST_MESSAGE) {
            const int piece = (int)least(bytes[rank] - done, LARGEST_MESSAGE);
            if (sending)
                MPI_Isend(data + done, piece, MPI_BYTE, rank, TAG_DELIVERY, MPI_COMM_WORLD,
                          request++);
            else
                MPI_Irecv(data + done, piece, MPI_BYTE, rank, TAG_DELIVERY, MPI_COMM_WORLD,
                          request++);
        }
    }
    return request;
}

void *deliver_to_owners(const void *items, int64_t count, size_t size, int64_t total,
                        int64_t *delivered)
{
    *delivered = 0;
    SCOPED_MEMORY int64_t *bytes_to = allocate_zeroed(rank_count, sizeof *bytes_to);
    SCOPED_MEMORY int64_t *bytes_from = allocate(rank_count, sizeof *bytes_from);
    SCOPED_MEMORY int64_t *cursor = allocate_zeroed(rank_count, sizeof *cursor);
    SCOPED_MEMORY char *sorted = allocate(count, size);
    if (!all_ok()) return NULL;

    const char *const bytes = items;
    for (int64_t i = 0; i < count; i++)
        bytes_to[destination(bytes + i * size, total)] += (int64_t)size;
    for (int rank = 1; rank < rank_count; rank++)
        cursor[rank] = cursor[rank - 1] + bytes_to[rank - 1];
    for (int64_t i = 0; i < count; i++) {
        int64_t *at = &cursor[destination(bytes + i * size, total)];
        memcpy(sorted + *at, bytes + i * size, size);
        *at += (int64_t)size;
    }

    MPI_Alltoall(bytes_to, 1, MPI_INT64_T, bytes_from, 1, MPI_INT64_T, MPI_COMM_WORLD);
    int64_t incoming = 0, pieces = 0;
    for (int rank = 0; rank < rank_count; rank++) {
        incoming += bytes_from[rank];
        pieces += divide_up(bytes_from[rank], LARGEST_MESSAGE) +
                  divide_up(bytes_to[rank], LARGEST_MESSAGE);
    }
    SCOPED_MEMORY MPI_Request *requests = allocate(pieces, sizeof(MPI_Request));
    char *received = allocate(incoming, 1);
    if (!all_ok()) {
        release(received);
        return NULL;
    }
    start_transfers(sorted, bytes_to, true, start_transfers(received, bytes_from, false, requests));
    MPI_Waitall((int)pieces, requests, MPI_STATUSES_IGNORE);
    *delivered = incoming / (int64_t)size;
    return received;
}

void reduction_begin(reduction *sum, double *values, int count)
{
    sum->next = in_flight;
    in_flight = sum;
    MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &sum->request);
}

void reduction_end(reduction *sum)
{
    MPI_Wait(&sum->request, MPI_STATUS_IGNORE);
    reduction **link = &in_flight;
    while (*link != sum) link = &(*link)->next;
    *link = sum->next;
}

void reductions_advance(void)
{
    for (reduction *sum = in_flight; sum; sum = sum->next) {
        int done = 0;
        MPI_Test(&sum->request, &done, MPI_STATUS_IGNORE);
    }
}
