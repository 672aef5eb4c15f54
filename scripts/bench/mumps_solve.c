/* mumps_solve FILE: see direct_peer.h. The pattern must be symmetric. Debian's MUMPS has no METIS,
 * so it is given METIS's order, whose time counts. */
#include "direct_peer.h"

#include <dmumps_c.h>
#include <metis.h>
#include <string.h>

/* Each unknown's place, from 1. */
static int *order_by_metis(const linear_system *a)
{
    int n = a->n, *starts = zeroed(n + 1L, sizeof(int)), *edges = zeroed(a->entries, sizeof(int)),
        *order = zeroed(n, sizeof(int)), *places = zeroed(n, sizeof(int));
    for (int j = 0, count = 0; j < n; starts[++j] = count)
        for (int at = a->starts[j]; at < a->starts[j + 1]; at++)
            if (a->rows[at] != j) edges[count++] = a->rows[at];
    METIS_NodeND(&n, starts, edges, NULL, NULL, order, places);
    for (int j = 0; j < a->n; j++) places[j]++;
    free(starts);
    free(edges);
    free(order);
    return places;
}

int main(int count, char **words)
{
    enum { START = -1, END = -2, ALL_PHASES = 6, VERBOSITY = 3, ORDERING = 6, GIVEN = 1 };
    if (count != 2) return 2;
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    linear_system a = read_system(words[1]);
    DMUMPS_STRUC_C solver = {.job = START, .par = 1, .comm_fortran = MPI_Comm_c2f(MPI_COMM_WORLD)};
    dmumps_c(&solver);
    int *rows = zeroed(a.entries, sizeof(int)), *columns = zeroed(a.entries, sizeof(int));
    double *x = memcpy(zeroed(a.n, sizeof *x), a.b, a.n * sizeof *x);
    for (int j = 0; j < a.n; j++)
        for (int at = a.starts[j]; at < a.starts[j + 1]; at++) {
            rows[at] = a.rows[at] + 1;
            columns[at] = j + 1;
        }
    solver.job = ALL_PHASES;
    solver.n = a.n;
    solver.nnz = a.entries;
    solver.irn = rows;
    solver.jcn = columns;
    solver.a = a.values;
    solver.rhs = x;
    solver.icntl[VERBOSITY] = solver.icntl[2] = 0;
    solver.icntl[ORDERING] = GIVEN;

    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    int *places = solver.perm_in = rank ? NULL : order_by_metis(&a);
    dmumps_c(&solver);
    if (!rank) printf("%.6f\n", MPI_Wtime() - start);
    const bool is_right = solver.infog[0] >= 0 && (rank || is_solution(&a, x));
    solver.job = END;
    dmumps_c(&solver);
    free(places);
    free(rows);
    free(columns);
    free(x);
    free_system(&a);
    MPI_Finalize();
    return !is_right;
}
