#include "../../app/signature.h"
#include "harness.h"

static void try_input(const char *path, const uint8_t *bytes, size_t size)
{
    (void)bytes;
    SCOPED(deck) written = {0};
    SCOPED(plan) job = {0};
    const int ranks = 1 + (int)(size % 9);
    if (!deck_load(&written, path, NULL, 0) || !plan_job(&job, &written) ||
        !plan_steps(&job, ranks))
        return;
    sign_steps(&job);
}
