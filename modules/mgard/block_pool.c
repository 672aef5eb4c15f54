#include "mgard/block_pool.h"

#include "core/tasks.h"

#include <math.h>

/* The workspaces stay in proportion to the field. */
static int threads_within(double room, const dense *field, int ranks, double each)
{
    static const double MOST_SHARES = 1.6;
    const double share =
        (double)most_nodes_held(field->shape, ranks) * (double)element_size(field->type);
    return device_launchers((int64_t)(fmin(MOST_SHARES * share, room) / each));
}

/* Half of the free memory is left for what depends on the data, such as the streams. */
int pool_threads(const dense *field, double each)
{
    const double room = memory_of_node() / device_node_ranks() - (double)memory_held();
    return threads_within(room / 2, field, comm_size(), each);
}

void plan_pool(step *self, const dense *field, double each)
{
    self->optional_bytes = (threads_within(INFINITY, field, self->ranks, each) - 1) * each;
    self->workspace_bytes += each + self->optional_bytes;
}

typedef struct {
    const block_cut *cut;
    box blocks;
    block_task task;
    void *job;
    char *workspaces;
} assignment;

static void work_on(void *shared, int thread, int64_t index)
{
    const assignment *all = shared;
    const block which = block_in(all->cut, all->blocks, index);
    all->task.work(all->job, all->workspaces + thread * all->task.workspace_size, &which);
}

/* The ranks meet before each turn, so one with fewer blocks still takes every turn. */
void work_through_blocks(const block_cut *cut, box blocks, int threads, block_task task, void *job,
                         context *run)
{
    enum { BLOCKS_A_THREAD = 4 };
    SCOPED_MEMORY char *workspaces = allocate_zeroed(threads, task.workspace_size);
    assignment all = {cut, blocks, task, job, workspaces};
    const int64_t most = divide_up(box_count(blocks), comm_size());
    const int64_t each_turn = task.blocks_a_turn
                                  ? task.blocks_a_turn
                                  : comm_max(threads > 1 ? threads * BLOCKS_A_THREAD : 1);
    const range own = own_share(box_count(blocks));
    for (int64_t done = 0; done < most && all_ok() && !stop_if_asked(run); done += each_turn) {
        report_progress(run, "%ld of %ld blocks a rank", done, most);
        const range turn = {own.first + done, greatest(least(each_turn, own.count - done), 0)};
        if (task.before_turn) task.before_turn(job, turn);
        if (task.work) run_tasks(threads, turn, work_on, &all);
        if (task.after_turn) task.after_turn(job, turn);
    }
    for (int thread = 0; workspaces && task.work && thread < threads; thread++)
        task.free_workspace(workspaces + thread * task.workspace_size);
    all_ok();
}
