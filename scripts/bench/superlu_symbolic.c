/* superlu_symbolic PATTERN: prints the seconds of the call that SuperLU_DIST's driver reports as
 * SYMBFACT, and of the preparation that it leaves out, with the default options. The file holds
 * 32-bit integers: n, the entries, the column starts and the row indices of an ordered matrix. */
#include <superlu_ddefs.h>

static int_t *read_integers(FILE *file, int_t count)
{
    int_t *numbers = intMalloc_dist(count);
    if (!file || fread(numbers, sizeof *numbers, count, file) != (size_t)count) abort();
    return numbers;
}

int main(int count, char **words)
{
    MPI_Init(&count, &words);
    FILE *file = fopen(words[1], "rb");
    const int_t *sizes = read_integers(file, 2), n = sizes[0], entries = sizes[1];
    int_t *starts = read_integers(file, n + 1), *rows = read_integers(file, entries);
    if (file) fclose(file);

    SuperMatrix a, ordered;
    superlu_dist_options_t options;
    set_default_options_dist(&options);
    options.PrintStat = NO;
    dCreate_CompCol_Matrix_dist(&a, n, n, entries, NULL, rows, starts, SLU_NC, SLU_D, SLU_GE);
    int_t *order = intMalloc_dist(n), *tree = intMalloc_dist(n);
    for (int_t i = 0; i < n; i++) order[i] = i;

    const double start = MPI_Wtime();
    sp_colorder(&options, &a, order, tree, &ordered);
    for (int_t at = 0; at < entries; at++) rows[at] = order[rows[at]];
    Glu_persist_t kept;
    Glu_freeable_t graphs;
    const double prepared = MPI_Wtime();
    const int_t status = symbfact(&options, 0, &ordered, order, tree, &kept, &graphs);
    printf("%.6f %.6f\n", MPI_Wtime() - prepared, prepared - start);
    MPI_Finalize();
    return status > 0;
}
