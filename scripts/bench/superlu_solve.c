/* superlu_solve FILE: see direct_peer.h. It orders by METIS, and matches no rows, since Debian's
 * SuperLU_DIST has no MC64. */
#include "direct_peer.h"

#include <superlu_ddefs.h>

int main(int count, char **words)
{
    if (count != 2) return 2;
    int ranks, rank, level, sides[2] = {0}, info = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Dims_create(ranks, 2, sides);
    gridinfo_t grid;
    superlu_gridinit(MPI_COMM_WORLD, sides[1], sides[0], &grid);
    linear_system a = read_system(words[1]), scaled = read_system(words[1]);
    SuperMatrix matrix;
    dCreate_CompCol_Matrix_dist(&matrix, a.n, a.n, a.entries, scaled.values, scaled.rows,
                                scaled.starts, SLU_NC, SLU_D, SLU_GE);
    superlu_dist_options_t options;
    set_default_options_dist(&options);
    options.RowPerm = NOROWPERM;
    options.ColPerm = METIS_AT_PLUS_A;
    options.IterRefine = NOREFINE;
    options.PrintStat = NO;
    dScalePermstruct_t orders;
    dLUstruct_t factors;
    SuperLUStat_t statistics;
    dScalePermstructInit(a.n, a.n, &orders);
    dLUstructInit(a.n, &factors);
    PStatInit(&statistics);

    double backward_error;
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    pdgssvx_ABglobal(&options, &matrix, &orders, scaled.b, a.n, 1, &grid, &factors, &backward_error,
                     &statistics, &info);
    if (!rank) printf("%.6f\n", MPI_Wtime() - start);
    const bool is_right = !info && is_solution(&a, scaled.b);
    free_system(&a);
    free_system(&scaled);
    superlu_gridexit(&grid);
    MPI_Finalize();
    return !is_right;
}
