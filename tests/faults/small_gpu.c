/* A device that refuses any allocation over MOST_MIB. */
#include <dlfcn.h>
#include <stdlib.h>

void *omp_target_alloc(size_t bytes, int device)
{
    __typeof__(&omp_target_alloc) next = dlsym(RTLD_NEXT, "omp_target_alloc");
    return bytes > strtoul(getenv("MOST_MIB"), NULL, 10) << 20 ? NULL : next(bytes, device);
}
