#include "ranks/halo.h"

#include "core/kernel.h"

typedef struct {
    int rank, count;
    int64_t first;
} halo_message;

typedef struct {
    int64_t row, asked_by;
} halo_request;

/* Element `position` of a buffer joins the last message, if that is for this rank and has room. */
static void add_element(list *messages, int rank, int64_t position)
{
    halo_message *last =
        messages->count ? (halo_message *)messages->items + messages->count - 1 : NULL;
    if (!last || last->rank != rank || last->count == LARGEST_MESSAGE / sizeof(double)) {
        last = list_extend(messages, 1, sizeof *last);
        if (!last) return;
        *last = (halo_message){rank, 0, position};
    }
    last->count++;
}

static int message_count(const halo *of) { return (int)(of->receives.count + of->sends.count); }

bool halo_build(halo *made, const int64_t *ghosts, int64_t count, int64_t n)
{
    SCOPED_MEMORY halo_request *asking = allocate(count, sizeof *asking);
    for (int64_t i = 0; i < count && !failed(); i++) {
        asking[i] = (halo_request){ghosts[i], comm_rank()};
        add_element(&made->receives, owner_of(ghosts[i], n), i);
    }
    int64_t wanted = 0;
    SCOPED_MEMORY halo_request *asked = deliver_to_owners(asking, count, sizeof *asked, n, &wanted);

    made->sent_rows = buffer_of(wanted, sizeof(int32_t));
    int32_t *rows = on_host(&made->sent_rows, WRITE);
    const int64_t first_row = own_share(n).first;
    for (int64_t i = 0; i < wanted && !failed(); i++) {
        rows[i] = (int32_t)(asked[i].row - first_row);
        add_element(&made->sends, (int)asked[i].asked_by, i);
    }

    /* Both sides of each buffer get their memory now, so that an exchange cannot fail. */
    made->outgoing = buffer_zeroed(wanted, sizeof(double));
    made->incoming = buffer_zeroed(count, sizeof(double));
    on_host(&made->outgoing, WRITE);
    on_host(&made->incoming, WRITE);
    on_device(&made->sent_rows, READ);
    made->requests = allocate(message_count(made), sizeof(MPI_Request));
    return all_ok();
}

void halo_free(halo *of)
{
    list_free(&of->receives);
    list_free(&of->sends);
    FREE_BUFFERS(&of->sent_rows, &of->outgoing, &of->incoming);
    release(of->requests);
}

void halo_begin(halo *of, const double *x, const double *scale)
{
    MPI_Request *request = of->requests;
    const halo_message *receives = of->receives.items, *sends = of->sends.items;
    double *incoming = on_host(&of->incoming, WRITE);
    for (int64_t i = 0; i < of->receives.count; i++)
        MPI_Irecv(incoming + receives[i].first, receives[i].count, MPI_DOUBLE, receives[i].rank,
                  TAG_MODULE, MPI_COMM_WORLD, request++);

    const int64_t count = of->outgoing.count;
    const int32_t *rows = on_device(&of->sent_rows, READ);
    double *packed = on_device(&of->outgoing, WRITE);
    FOR_EACH(i, count) packed[i] = scale ? scale[rows[i]] * x[rows[i]] : x[rows[i]];
    const double *outgoing = on_host(&of->outgoing, READ);
    for (int64_t i = 0; i < of->sends.count; i++)
        MPI_Isend(outgoing + sends[i].first, sends[i].count, MPI_DOUBLE, sends[i].rank, TAG_MODULE,
                  MPI_COMM_WORLD, request++);
}

void halo_advance(halo *of)
{
    int done = 0;
    MPI_Testall(message_count(of), of->requests, &done, MPI_STATUSES_IGNORE);
}

const double *halo_end(halo *of)
{
    if (message_count(of)) MPI_Waitall(message_count(of), of->requests, MPI_STATUSES_IGNORE);
    return on_device(&of->incoming, READ);
}
