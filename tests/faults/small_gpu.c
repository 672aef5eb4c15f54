/* A device that refuses any allocation over 128 MiB. */
#include <dlfcn.h>
#include <stddef.h>

void *omp_target_alloc(size_t bytes, int device)
{
    __typeof__(&omp_target_alloc) next = dlsym(RTLD_NEXT, "omp_target_alloc");
    return bytes > 128 << 20 ? NULL : next(bytes, device);
}
