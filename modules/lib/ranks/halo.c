#include "ranks/halo.h"

#include "core/sort.h"
#include "core/sum.h"
#include "ranks/delivery.h"

#include <math.h>

typedef struct {
    int64_t index, asked_by;
} halo_request;

/* Elements come in the order of their ranks. */
static void add_element(list *neighbours, int rank, int64_t position)
{
    halo_neighbour *last =
        neighbours->count ? (halo_neighbour *)neighbours->items + neighbours->count - 1 : NULL;
    if (last && last->rank == rank)
        last->elements.count++;
    else
        LIST_APPEND(neighbours, halo_neighbour, rank, {position, 1});
}

static void add_messages(halo *of, exchange_direction direction, const list *neighbours)
{
    const int64_t size = of->element_bytes;
    const halo_neighbour *all = neighbours->items;
    for (int64_t i = 0; i < neighbours->count; i++)
        exchange_add(&of->messages, direction, all[i].rank,
                     (range){all[i].elements.first * size, all[i].elements.count * size});
}

/* Fewer vectors need no more messages than the most did, and so no memory. */
static void plan_messages(halo *of, int64_t element_bytes)
{
    if (element_bytes == of->element_bytes) return;
    of->element_bytes = element_bytes;
    of->width = element_bytes / (int64_t)sizeof(double);
    exchange_clear(&of->messages);
    add_messages(of, RECEIVE, &of->receives);
    add_messages(of, SEND, &of->sends);
}

/* Both sides of each buffer get their memory now, so that an exchange cannot fail. */
void halo_reserve(halo *of, int64_t most_vectors)
{
    FREE_BUFFERS(&of->outgoing, &of->incoming);
    of->outgoing =
        buffer_zeroed(of->sent_elements.count * most_vectors + MOST_SUMS, sizeof(double));
    of->incoming = buffer_zeroed(of->ghost_count * most_vectors, sizeof(double));
    on_host(&of->outgoing, WRITE);
    on_host(&of->incoming, WRITE);
    plan_messages(of, most_vectors * (int64_t)sizeof(double));
}

bool halo_build(halo *made, const int64_t *ghosts, int64_t count, const partition *owners,
                int64_t most_vectors)
{
    *made = (halo){.messages = {TAG_HALO}};
    SCOPED_MEMORY halo_request *asking = allocate(count, sizeof *asking);
    for (int64_t i = 0; i < count && !failed(); i++) {
        asking[i] = (halo_request){ghosts[i], comm_rank()};
        add_element(&made->receives, partition_owner(owners, ghosts[i]), i);
    }
    int64_t wanted = 0;
    SCOPED_MEMORY halo_request *asked =
        deliver_to_owners(asking, count, sizeof *asked, owners, &wanted);

    made->sent_elements = buffer_of(wanted, sizeof(int32_t));
    int32_t *elements = on_host(&made->sent_elements, WRITE);
    for (int64_t i = 0; i < wanted && !failed(); i++) {
        elements[i] = (int32_t)(asked[i].index - owners->own.first);
        add_element(&made->sends, (int)asked[i].asked_by, i);
    }

    on_device(&made->sent_elements, READ);
    made->ghost_count = count;
    halo_reserve(made, most_vectors);
    return all_ok();
}

void halo_free(halo *of)
{
    list_free(&of->receives);
    list_free(&of->sends);
    FREE_BUFFERS(&of->sent_elements, &of->outgoing, &of->incoming);
    exchange_free(&of->messages);
}

void halo_pack(halo *of, vector_block x, const double *scale, pending_sums sums)
{
    plan_messages(of, x.count * (int64_t)sizeof(double));
    const int64_t count = of->sent_elements.count, tiles = divide_up(count, TILE_LANES);
    const int32_t *elements = on_device(&of->sent_elements, READ);
    double *packed = on_device(&of->outgoing, WRITE);
    const double *first = x.first, *of_tiles = sums.of_tiles;
    const int64_t width = x.count, stride = x.stride, summed_tiles = sums.tiles,
                  sum_count = sums.count;
    FOR_TILES(tile, tiles + (sum_count > 0)) {
        if (tile == tiles) {
            double terms[MOST_SUMS][TILE_LANES];
            tile_total(of_tiles, summed_tiles, (int)sum_count, terms, packed + count * width);
            continue;
        }
        const int64_t start = tile * TILE_LANES;
        FOR_LANES(lane, least(TILE_LANES, count - start)) {
            const int64_t i = start + lane;
            const double factor = scale ? scale[elements[i]] : 1;
#pragma nounroll
            for (int64_t j = 0; j < width; j++)
                packed[i * width + j] = factor * first[j * stride + elements[i]];
        }
    }
    const double *outgoing = buffer_front_to_host(&of->outgoing, count * width + sum_count);
    for (int64_t i = 0; i < sum_count; i++)
        sums.totals[i] = failed() ? NAN : outgoing[count * width + i];
}

void halo_send(halo *of)
{
    exchange_begin(&of->messages, on_host(&of->outgoing, READ), on_host(&of->incoming, WRITE));
}

void halo_begin(halo *of, vector_block x, const double *scale)
{
    halo_pack(of, x, scale, (pending_sums){0});
    halo_send(of);
}

void halo_begin_rows(halo *of, const void *rows)
{
    const int64_t width = of->width, count = of->sent_elements.count * width;
    const int32_t *elements = on_device(&of->sent_elements, READ);
    const int64_t *words = rows;
    int64_t *packed = on_device(&of->outgoing, WRITE);
    FOR_EACH(i, count) packed[i] = words[place_in_rows(elements, width, i)];
    buffer_front_to_host(&of->outgoing, count);
    halo_send(of);
}

void halo_advance(halo *of) { exchange_advance(&of->messages); }

const double *halo_end(halo *of)
{
    exchange_end(&of->messages);
    return on_device(&of->incoming, READ);
}

void halo_fill(halo *of, const void *own, void *ghosts, int64_t element_bytes)
{
    if (!of->sends.count && !of->receives.count) return;
    plan_messages(of, element_bytes);
    const int64_t count = of->sent_elements.count,
                  width = element_bytes / (int64_t)sizeof(uint32_t);
    const int32_t *elements = on_device(&of->sent_elements, READ);
    typedef uint32_t word __attribute__((may_alias));
    const word *words = own;
    word *packed = on_device(&of->outgoing, WRITE);
    FOR_EACH(i, count) {
#pragma nounroll
        for (int64_t j = 0; j < width; j++) packed[i * width + j] = words[elements[i] * width + j];
    }
    void *arrived = on_host(&of->incoming, WRITE);
    exchange_begin(&of->messages, buffer_front_to_host(&of->outgoing, divide_up(count * width, 2)),
                   arrived);
    exchange_end(&of->messages);
    copy_to_device(ghosts, arrived, of->ghost_count * element_bytes);
}

list number_ghosts(int32_t *columns, int64_t count, int64_t first, int64_t total)
{
    list ghosts = {0};
    SCOPED(buffer) keys = buffer_of(count, sizeof(uint64_t));
    SCOPED(buffer) payloads = buffer_of(count, sizeof(uint64_t));
    int64_t *global = on_host(&keys, WRITE), *entry = on_host(&payloads, WRITE);
    if (failed()) return ghosts;
    for (int64_t at = 0; at < count; at++) {
        global[at] = first + columns[at];
        entry[at] = at;
    }
    sort_by_key(&keys, &payloads, bit_length(total));
    global = on_host(&keys, READ);
    entry = on_host(&payloads, READ);
    if (failed()) return ghosts;
    for (int64_t k = 0; k < count; k++) {
        if (k == 0 || global[k] != global[k - 1]) LIST_APPEND(&ghosts, int64_t, global[k]);
        columns[entry[k]] = (int32_t)(ghosts.count - 1);
    }
    return ghosts;
}
