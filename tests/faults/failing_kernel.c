/* Preloaded, it aborts from the LAUNCH-th kernel of the last rank on, as LLVM's runtime does when a
 * kernel fails, and when it then frees memory. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#ifndef LAUNCH
#define LAUNCH 1
#endif

static _Atomic int launches;

static long number_in(const char *variable, long otherwise)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : otherwise;
}

static bool has_failed(void)
{
    return launches >= LAUNCH &&
           number_in("OMPI_COMM_WORLD_RANK", 0) == number_in("OMPI_COMM_WORLD_SIZE", 1) - 1;
}

// NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage)
int __tgt_target_kernel(void *place, int64_t device, int32_t teams, int32_t threads, void *kernel,
                        void *arguments)
{
    launches++;
    if (has_failed()) abort();
    __typeof__(__tgt_target_kernel) *real = dlsym(RTLD_NEXT, __func__);
    return real(place, device, teams, threads, kernel, arguments);
}

void omp_target_free(void *memory, int device)
{
    if (has_failed()) abort();
    __typeof__(omp_target_free) *real = dlsym(RTLD_NEXT, __func__);
    real(memory, device);
}
// NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage)
