/* A cuBLAS that loads and cannot start, as when the GPU's memory is short. */
// NOLINTNEXTLINE(misc-use-internal-linkage)
int cublasCreate_v2(void **handle)
{
    enum { ALLOCATION_FAILED = 3 };
    (void)handle;
    return ALLOCATION_FAILED;
}
