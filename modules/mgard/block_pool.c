#include "mgard/block_pool.h"

#include "core/tasks.h"

#include <math.h>

/* On a CPU the workspaces stay in proportion to the field. A GPU needs many blocks to be busy. */
static int blocks_within(double room, const dense *field, int ranks, double each)
{
    static const double MOST_SHARES = 1.6, MOST_BATCH_BYTES = 0x1.2p31;
    if (!device_is_host()) {
        const int64_t own = divide_up(shape_count(cut_of(field->shape).counts), ranks);
        return (int)greatest(
            least((int64_t)(fmin(MOST_BATCH_BYTES, room) / each), least(own, MOST_BATCH)), 1);
    }
    const double share =
        (double)most_nodes_held(field->shape, ranks) * (double)element_size(field->type);
    return device_launchers((int64_t)(fmin(MOST_SHARES * share, room) / each));
}

enum { QUEUE_BYTES = 8 << 20 };

/* Half of the free memory is left for what depends on the data, such as the streams. A GPU that
 * lacks this even for one block has none to spare for a reserve. */
block_pool pool_for(const dense *field, double each)
{
    int blocks = blocks_within(memory_left() / 2, field, comm_size(), each);
    if (device_is_host()) return (block_pool){blocks};
    while (blocks && !device_has_room((size_t)(2 * blocks * each) + QUEUE_BYTES)) blocks /= 2;
    return blocks ? (block_pool){blocks, each} : (block_pool){1};
}

void plan_pool(step *self, const dense *field, double each)
{
    self->optional_bytes = (blocks_within(INFINITY, field, self->ranks, each) - 1) * each;
    self->workspace_bytes += each + self->optional_bytes;
}

typedef struct {
    const block_cut *cut;
    box blocks;
    block_task task;
    void *job;
    char *workspaces;
    range turn;
    int64_t batches; /* that it is cut into */
} assignment;

static void work_on(void *shared, int thread, int64_t index)
{
    const assignment *all = shared;
    const range part = share_of(all->turn.count, index, all->batches);
    block batch[MOST_BATCH];
    for (int64_t i = 0; i < part.count; i++)
        batch[i] = block_in(all->cut, all->blocks, all->turn.first + part.first + i);
    all->task.work(all->job, all->workspaces + thread * all->task.workspace_size, batch,
                   part.count);
}

/* With room to spare for the queue's tables and the streams. */
static size_t bytes_to_reserve(block_pool of, int64_t blocks)
{
    static const double STREAMS_SHARE = 0.125;
    return (size_t)((double)least(of.at_once, blocks) * of.each * (1 + STREAMS_SHARE) +
                    QUEUE_BYTES);
}

/* The ranks meet before each turn, so one with fewer blocks still takes every turn. */
void work_through_blocks(const block_cut *cut, box blocks, block_pool taken, block_task task,
                         void *job, context *run)
{
    enum { BLOCKS_A_THREAD = 4 };
    const int threads = device_is_host() ? taken.at_once : 1, batch = taken.at_once / threads;
    SCOPED_MEMORY char *workspaces = allocate_zeroed(threads, task.workspace_size);
    assignment all = {cut, blocks, task, job, workspaces};
    const int64_t most = divide_up(box_count(blocks), comm_size());
    const int64_t each_turn = task.blocks_a_turn
                                  ? task.blocks_a_turn
                                  : comm_max(threads > 1 ? threads * BLOCKS_A_THREAD : batch);
    const range own = own_share(box_count(blocks));
    if (taken.each && own.count) device_reserve(bytes_to_reserve(taken, own.count));
    for (int64_t done = 0; done < most && all_ok() && !stop_if_asked(run); done += each_turn) {
        report_progress(run, "%ld of %ld blocks a rank", done, most);
        const range turn = {own.first + done, greatest(least(each_turn, own.count - done), 0)};
        if (task.before_turn) task.before_turn(job, turn);
        all.turn = turn;
        all.batches = divide_up(turn.count, batch);
        if (task.work) run_tasks(threads, (range){0, all.batches}, work_on, &all);
        if (task.after_turn) task.after_turn(job, turn);
    }
    for (int thread = 0; workspaces && task.work && thread < threads; thread++)
        task.free_workspace(workspaces + thread * task.workspace_size);
    device_end_reserve();
    all_ok();
}
