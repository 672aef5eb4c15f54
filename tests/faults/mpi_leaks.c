/* For the sanitized build. Open MPI does not free all that it allocates. Telling that apart by
 * whole stacks would make every allocation slow, so its start is left unwatched, and its
 * plug-ins stay loaded for mpi-leaks.txt to name them. */
#include <mpi.h>
#include <sanitizer/lsan_interface.h>

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    __lsan_disable();
    const int status = PMPI_Init_thread(argc, argv, required, provided);
    __lsan_enable();
    return status;
}

int dlclose(void *library)
{
    (void)library;
    return 0;
}
