#include "unit.h"

#include "ranks/comm.h"
#include "ranks/placement.h"

int main(void)
{
    int (*const suites[])(void) = {test_text,    test_core,   test_system,     test_ranks,
                                   test_data,    test_step,   test_io,         test_sparse,
                                   test_formula, test_krylov, test_matmul,     test_symbolic,
                                   test_direct,  test_mgard,  test_planner,    test_patterns,
                                   test_sketch,  test_models, test_monte_carlo};
    comm_start();
    const bool has_device = device_select(DEVICE_AUTO);
    int failures = !has_device;
    for (int i = 0; has_device && i < COUNT_OF(suites); i++) failures += suites[i]();
    comm_finish();
    return failures > 0;
}
