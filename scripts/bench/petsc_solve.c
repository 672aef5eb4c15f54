/* petsc_solve -f MATRIX [-b LOAD] [-nodes XYZ] [KSP options]: solves A x = b, or else A·1, to a
 * relative residual of 1e-8, in the norm that kerndeck uses, and prints the seconds of set-up and
 * solve, the iterations and the true residual. The files are in PETSc's binary format, and loading
 * them is not timed. The nodes give the rigid-body modes. */
#include <petscksp.h>

static PetscErrorCode load(Mat *a)
{
    char path[PETSC_MAX_PATH_LEN];
    PetscViewer file = NULL;
    PetscCall(PetscOptionsGetString(NULL, NULL, "-f", path, sizeof path, NULL));
    PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_READ, &file));
    PetscCall(MatCreate(PETSC_COMM_WORLD, a));
    PetscCall(MatSetFromOptions(*a));
    PetscCall(MatLoad(*a, file));
    PetscBool is_definite = PETSC_FALSE;
    PetscCall(PetscOptionsHasName(NULL, NULL, "-definite", &is_definite));
    if (is_definite) PetscCall(MatSetOption(*a, MAT_SPD, PETSC_TRUE));
    return PetscViewerDestroy(&file);
}

static PetscErrorCode load_if_named(const char *option, Vec v, PetscBool *is_named)
{
    char path[PETSC_MAX_PATH_LEN];
    PetscViewer file = NULL;
    PetscCall(PetscOptionsGetString(NULL, NULL, option, path, sizeof path, is_named));
    if (!*is_named) return 0;
    PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_READ, &file));
    PetscCall(VecLoad(v, file));
    return PetscViewerDestroy(&file);
}

static PetscErrorCode solve(Mat a, Vec b, Vec x, double *seconds, PetscInt *iterations)
{
    KSP solver = NULL;
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, a, a));
    PetscCall(KSPSetNormType(solver, KSP_NORM_UNPRECONDITIONED));
    PetscCall(KSPSetTolerances(solver, 1e-8, 0, PETSC_DEFAULT, 100000));
    PetscCall(KSPSetFromOptions(solver));
    MPI_Barrier(PETSC_COMM_WORLD);
    const double start = MPI_Wtime();
    PetscCall(KSPSolve(solver, b, x));
    MPI_Barrier(PETSC_COMM_WORLD);
    *seconds = MPI_Wtime() - start;
    PetscCall(KSPGetIterationNumber(solver, iterations));
    return KSPDestroy(&solver);
}

int main(int count, char **words)
{
    Mat a = NULL;
    Vec x = NULL, b = NULL, r = NULL;
    PetscCall(PetscInitialize(&count, &words, NULL, NULL));
    PetscCall(load(&a));
    PetscCall(MatCreateVecs(a, &x, &b));
    PetscCall(VecDuplicate(b, &r));
    PetscCall(VecSet(x, 1));
    PetscCall(MatMult(a, x, b));
    PetscBool is_named = PETSC_FALSE;
    PetscCall(load_if_named("-b", b, &is_named));
    PetscCall(load_if_named("-nodes", r, &is_named));
    if (is_named) {
        MatNullSpace modes = NULL;
        PetscCall(MatNullSpaceCreateRigidBody(r, &modes));
        PetscCall(MatSetNearNullSpace(a, modes));
    }

    double seconds = 0, b_norm = 0, r_norm = 0;
    PetscInt iterations = 0;
    PetscCall(solve(a, b, x, &seconds, &iterations));
    PetscCall(MatResidual(a, b, x, r));
    PetscCall(VecNorm(b, NORM_2, &b_norm));
    PetscCall(VecNorm(r, NORM_2, &r_norm));
    PetscCall(
        PetscPrintf(PETSC_COMM_WORLD, "%.6f %d %g\n", seconds, (int)iterations, r_norm / b_norm));
    return PetscFinalize();
}
