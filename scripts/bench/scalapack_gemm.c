/* scalapack_gemm M N K GRID_ROWS BLOCK used|new: prints the seconds of one pdgemm, on operands that
 * are in its block-cyclic layout already, and fails if the product is wrong. A new C is memory that
 * the system has yet to provide, as a job's result is. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ScaLAPACK installs no header. */
void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridinfo(int context, int *rows, int *columns, int *row, int *column);
int numroc_(const int *n, const int *block, const int *at, const int *source, const int *ranks);
void pdgemm_(const char *op_a, const char *op_b, const int *m, const int *n, const int *k,
             const double *alpha, const double *a, const int *ia, const int *ja,
             const int *a_layout, const double *b, const int *ib, const int *jb,
             const int *b_layout, const double *beta, double *c, const int *ic, const int *jc,
             const int *c_layout);

typedef struct {
    int layout[9];
    size_t count;
    double *data;
} matrix;

/* With the value 0, the memory is left untouched. */
static matrix constant(int context, int m, int n, int block, double value)
{
    const int zero = 0;
    int rows = 0, columns = 0, row = 0, column = 0;
    Cblacs_gridinfo(context, &rows, &columns, &row, &column);
    const int height = numroc_(&m, &block, &row, &zero, &rows);
    const int width = numroc_(&n, &block, &column, &zero, &columns);
    matrix made = {{1, context, m, n, block, block, 0, 0, height > 1 ? height : 1},
                   (size_t)height * width,
                   NULL};
    made.data = malloc((made.count + 1) * sizeof *made.data);
    for (size_t i = 0; made.data && value != 0 && i < made.count; i++) made.data[i] = value;
    return made;
}

int main(int count, char **words)
{
    if (count != 7) return 2;
    MPI_Init(NULL, NULL);
    const int m = atoi(words[1]), n = atoi(words[2]), k = atoi(words[3]);
    const int rows = atoi(words[4]), block = atoi(words[5]), one = 1;
    int rank = 0, ranks = 0, context = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    Cblacs_get(0, 0, &context);
    Cblacs_gridinit(&context, "R", rows, ranks / rows);
    const matrix a = constant(context, m, k, block, 0.5), b = constant(context, k, n, block, 2);
    const matrix c = constant(context, m, n, block, strcmp(words[6], "new") == 0 ? 0 : -1);

    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    pdgemm_("N", "N", &m, &n, &k, &(double){1}, a.data, &one, &one, a.layout, b.data, &one, &one,
            b.layout, &(double){0}, c.data, &one, &one, c.layout);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("%.6f\n", MPI_Wtime() - start);

    int wrong = 0;
    for (size_t i = 0; i < c.count; i++) wrong |= c.data[i] != k;
    free(a.data);
    free(b.data);
    free(c.data);
    MPI_Finalize();
    return wrong;
}
