#include "matmul/matmul.h"

#include "matmul/cuboid.h"
#include "matmul/replicated.h"

matmul_words matmul(const matmul_problem *problem, const matmul_plan *plan, context *run)
{
    const element_type type = problem->result.array->type;
    SCOPED(multiplication) job = {problem, plan, run, grid_of(plan->grid, comm_rank(), type)};
    const int64_t *block = plan->block;
    grid_reserve(&job.grid, greatest(block[M] * block[N], block[K] * greatest(block[M], block[N])));
    prepare_result(&job);
    if (job.grid.has_this_rank) job.kernel = gemm_kernel_for(problem->uses_blas, plan->block, type);
    if (all_ok()) (plan->algorithm == CUBOID ? multiply_cuboids : multiply_replicated)(&job);
    timers_enter(&run->timers, "communicate");
    matmul_words words = {comm_max(job.grid.words_received)};
    words.redistributed = comm_max(job.words_redistributed);
    return words;
}
