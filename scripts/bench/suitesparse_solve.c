/* suitesparse_solve FILE umfpack|cholmod: see direct_peer.h. UMFPACK has its defaults. CHOLMOD
 * tries only METIS, and also prints the median seconds of a further solve, and of 16 at once. */
#include "direct_peer.h"

#include <string.h>
#include <suitesparse/cholmod.h>
#include <suitesparse/umfpack.h>

static bool by_umfpack(const linear_system *a)
{
    void *symbolic = NULL, *numeric = NULL;
    double *x = zeroed(a->n, sizeof *x);
    const double start = MPI_Wtime();
    umfpack_di_symbolic(a->n, a->n, a->starts, a->rows, a->values, &symbolic, NULL, NULL);
    umfpack_di_numeric(a->starts, a->rows, a->values, symbolic, &numeric, NULL, NULL);
    umfpack_di_solve(UMFPACK_A, a->starts, a->rows, a->values, x, a->b, numeric, NULL, NULL);
    printf("%.6f\n", MPI_Wtime() - start);
    const bool is_right = is_solution(a, x);
    free(x);
    return is_right;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* With its workspace kept from one solve to the next. */
static double further_solve(cholmod_factor *factor, int columns, cholmod_common *common)
{
    enum { REPEATS = 7 };
    cholmod_dense *b = cholmod_ones(factor->n, columns, CHOLMOD_REAL, common), *x = NULL, *y = NULL,
                  *e = NULL;
    double seconds[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        const double start = MPI_Wtime();
        cholmod_solve2(CHOLMOD_A, factor, b, NULL, &x, NULL, &y, &e, common);
        seconds[i] = MPI_Wtime() - start;
    }
    qsort(seconds, REPEATS, sizeof *seconds, compare);
    return seconds[REPEATS / 2];
}

static bool by_cholmod(const linear_system *of)
{
    cholmod_common common;
    cholmod_start(&common);
    common.nmethods = 1;
    common.method[0].ordering = CHOLMOD_METIS;
    cholmod_sparse a = {.nrow = of->n,
                        .ncol = of->n,
                        .nzmax = of->entries,
                        .p = of->starts,
                        .i = of->rows,
                        .x = of->values,
                        .stype = -1,
                        .itype = CHOLMOD_INT,
                        .xtype = CHOLMOD_REAL,
                        .sorted = true,
                        .packed = true};
    cholmod_dense b = {
        .nrow = of->n, .ncol = 1, .nzmax = of->n, .d = of->n, .x = of->b, .xtype = CHOLMOD_REAL};
    const double start = MPI_Wtime();
    cholmod_factor *factor = cholmod_analyze(&a, &common);
    cholmod_factorize(&a, factor, &common);
    const cholmod_dense *x = cholmod_solve(CHOLMOD_A, factor, &b, &common);
    printf("%.6f ", MPI_Wtime() - start);
    printf("%.6f ", further_solve(factor, 1, &common));
    printf("%.6f\n", further_solve(factor, 16, &common));
    return x && is_solution(of, x->x);
}

int main(int count, char **words)
{
    if (count != 3) return 2;
    MPI_Init(NULL, NULL);
    linear_system a = read_system(words[1]);
    const bool is_right = strcmp(words[2], "cholmod") == 0 ? by_cholmod(&a) : by_umfpack(&a);
    free_system(&a);
    MPI_Finalize();
    return !is_right;
}
