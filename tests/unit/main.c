#include "unit.h"

#include "ranks/comm.h"
#include "ranks/placement.h"

int main(void)
{
    comm_start();
    const int failures = device_select(DEVICE_AUTO) ? test_text() + test_core() + test_system() +
                                                          test_data() + test_ifcg() + test_mgard()
                                                    : 1;
    comm_finish();
    return failures > 0;
}
