#include "ranks/delivery.h"

#include "ranks/exchange.h"

#include <string.h>

static int destination(const char *item, const partition *owners)
{
    int64_t index = 0;
    memcpy(&index, item, sizeof index);
    return partition_owner(owners, index);
}

/* The ranks' bytes lie one after another. */
static void add_transfers(exchange *plan, exchange_direction direction, const int64_t *bytes)
{
    int64_t first = 0;
    for (int rank = 0; rank < comm_size(); first += bytes[rank++])
        exchange_add(plan, direction, rank, (range){first, bytes[rank]});
}

void *deliver_to_owners(const void *items, int64_t count, size_t size, const partition *owners,
                        int64_t *delivered)
{
    *delivered = 0;
    SCOPED_MEMORY int64_t *bytes_to = allocate_zeroed(comm_size(), sizeof *bytes_to);
    SCOPED_MEMORY int64_t *bytes_from = allocate(comm_size(), sizeof *bytes_from);
    SCOPED_MEMORY int64_t *cursor = allocate_zeroed(comm_size(), sizeof *cursor);
    SCOPED_MEMORY char *sorted = allocate(count, size);
    if (!all_ok()) return NULL;

    const char *const bytes = items;
    for (int64_t i = 0; i < count; i++)
        bytes_to[destination(bytes + i * size, owners)] += (int64_t)size;
    for (int rank = 1; rank < comm_size(); rank++)
        cursor[rank] = cursor[rank - 1] + bytes_to[rank - 1];
    for (int64_t i = 0; i < count; i++) {
        int64_t *at = &cursor[destination(bytes + i * size, owners)];
        memcpy(sorted + *at, bytes + i * size, size);
        *at += (int64_t)size;
    }

    MPI_Alltoall(bytes_to, 1, MPI_INT64_T, bytes_from, 1, MPI_INT64_T, comm_ranks());
    SCOPED(exchange) plan = {TAG_DELIVERY};
    add_transfers(&plan, RECEIVE, bytes_from);
    add_transfers(&plan, SEND, bytes_to);
    char *received = allocate(plan.incoming_bytes, 1);
    if (!all_ok()) {
        release(received);
        return NULL;
    }
    exchange_begin(&plan, sorted, received);
    exchange_end(&plan);
    *delivered = plan.incoming_bytes / (int64_t)size;
    return received;
}
