#include "ranks/grid.h"

#include "core/kernel.h"

process_grid grid_of(const int64_t sizes[GRID_AXES], int rank, element_type type)
{
    return (process_grid){{sizes[0], sizes[1], sizes[2]},
                          {rank / sizes[2] / sizes[1], rank / sizes[2] % sizes[1], rank % sizes[2]},
                          rank < sizes[0] * sizes[1] * sizes[2],
                          type};
}

static int64_t position_after(const process_grid *grid, int axis, int64_t distance)
{
    const int64_t size = grid->sizes[axis];
    return ((grid->at[axis] + distance) % size + size) % size;
}

static int rank_after(const process_grid *grid, int axis, int64_t distance)
{
    int64_t at[GRID_AXES] = {grid->at[0], grid->at[1], grid->at[2]};
    at[axis] = position_after(grid, axis, distance);
    return (int)((at[0] * grid->sizes[1] + at[1]) * grid->sizes[2] + at[2]);
}

static MPI_Datatype word_type(const process_grid *grid)
{
    return grid->type == FLOAT32 ? MPI_FLOAT : MPI_DOUBLE;
}

/* Both ends cut a transfer alike: into pieces below 2 GiB, unless that would make too many. */
static void post(const process_grid *grid, traffic *messages, bool is_receive, void *memory,
                 range words, int rank)
{
    const int64_t size = (int64_t)element_size(grid->type);
    const int64_t piece = greatest(LARGEST_MESSAGE / size, divide_up(words.count, MOST_PIECES / 2));
    for (int64_t done = 0; done < words.count; done += piece) {
        char *at = (char *)memory + (words.first + done) * size;
        const int count = (int)least(piece, words.count - done);
        MPI_Request *request = &messages->requests[messages->count];
        messages->is_receive[messages->count++] = is_receive;
        if (is_receive)
            MPI_Irecv(at, count, word_type(grid), rank, TAG_MODULE, MPI_COMM_WORLD, request);
        else
            MPI_Isend(at, count, word_type(grid), rank, TAG_MODULE, MPI_COMM_WORLD, request);
    }
}

/* Counts the words that have come once all messages are done, or waits for that. */
static void complete(process_grid *grid, traffic *messages, bool waiting)
{
    MPI_Status statuses[MOST_PIECES];
    int done = waiting;
    if (waiting)
        MPI_Waitall(messages->count, messages->requests, statuses);
    else
        MPI_Testall(messages->count, messages->requests, &done, statuses);
    for (; done && messages->count > 0; messages->count--) {
        int words = 0;
        if (messages->is_receive[messages->count - 1])
            MPI_Get_count(&statuses[messages->count - 1], word_type(grid), &words);
        grid->words_received += words;
    }
}

/* Sends to the rank `distance` ahead, and receives from the one as far behind. */
static void pass_along(process_grid *grid, int axis, int64_t distance, void *out, range sent,
                       void *in, range received)
{
    traffic messages = {.count = 0};
    post(grid, &messages, true, in, received, rank_after(grid, axis, -distance));
    post(grid, &messages, false, out, sent, rank_after(grid, axis, distance));
    complete(grid, &messages, true);
}

void grid_block_free(grid_block *of)
{
    buffer_free(&of->rooms[0]);
    buffer_free(&of->rooms[1]);
}

/* In each round, the ranks that have the block double in number. */
void grid_replicate(process_grid *grid, int axis, grid_block *block)
{
    const int64_t at = grid->at[axis];
    const range all = {0, block->words}, none = {0};
    for (int64_t have = 1; have < grid->sizes[axis]; have *= 2) {
        if (at < have && at + have < grid->sizes[axis])
            pass_along(grid, axis, have, on_host(block->data, READ), all, NULL, none);
        else if (at >= have && at < 2 * have)
            pass_along(grid, axis, have, NULL, none, on_host(block->data, WRITE), all);
    }
}

static buffer *free_room(grid_block *block)
{
    return &block->rooms[block->data == &block->rooms[0]];
}

void grid_shift_begin(process_grid *grid, int axis, int64_t distance, grid_block *block,
                      int64_t arriving, traffic *messages)
{
    messages->count = 0;
    post(grid, messages, true, on_host(free_room(block), WRITE), (range){0, arriving},
         rank_after(grid, axis, -distance));
    post(grid, messages, false, on_host(block->data, READ), (range){0, block->words},
         rank_after(grid, axis, distance));
}

void grid_shift_advance(process_grid *grid, traffic *messages) { complete(grid, messages, false); }

void grid_shift_end(process_grid *grid, grid_block *block, int64_t arriving, traffic *messages)
{
    complete(grid, messages, true);
    block->data = free_room(block);
    block->words = arriving;
}

void grid_tilt(process_grid *grid, int axis, int by, int64_t lead, grid_block *block,
               int64_t arriving)
{
    const int64_t distance = lead - grid->at[by];
    if (distance % grid->sizes[axis] == 0) return;
    traffic messages;
    grid_shift_begin(grid, axis, distance, block, arriving, &messages);
    grid_shift_end(grid, block, arriving, &messages);
}

void grid_all_gather(process_grid *grid, int axis, buffer *data, int64_t words)
{
    const int64_t size = grid->sizes[axis];
    for (int64_t distance = 1; distance < size; distance++) {
        void *memory = on_host(data, UPDATE);
        pass_along(grid, axis, distance, memory, share_of(words, grid->at[axis], size), memory,
                   share_of(words, position_after(grid, axis, -distance), size));
    }
}

void grid_reduce(process_grid *grid, int axis, buffer *data, const range *parts, buffer *incoming)
{
    if (grid->sizes[axis] == 1) return;
    /* The host's copy stays good for the other ranks' parts while the device adds to this one's. */
    void *terms = on_host(data, READ);
    const range own = parts[grid->at[axis]];
    const int64_t type = grid->type, first = own.first, count = own.count;
    for (int64_t distance = 1; distance < grid->sizes[axis]; distance++) {
        pass_along(grid, axis, distance, terms, parts[position_after(grid, axis, distance)],
                   on_host(incoming, WRITE), (range){0, count});
        const void *term = on_device(incoming, READ);
        void *sum = on_device(data, UPDATE);
        FOR_EACH(i, count) {
            if (type == FLOAT32)
                ((float *)sum)[first + i] += ((const float *)term)[i];
            else
                ((double *)sum)[first + i] += ((const double *)term)[i];
        }
    }
}
