/* Preloaded, it tells which GPUs are visible when LLVM's runtime starts the driver. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier, misc-use-internal-linkage)
void __tgt_register_lib(void *image)
{
    static bool has_told;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (!has_told) fprintf(stderr, "the runtime sees %s\n", visible ? visible : "all");
    has_told = true;
    __typeof__(__tgt_register_lib) *real = dlsym(RTLD_NEXT, __func__);
    real(image);
}
