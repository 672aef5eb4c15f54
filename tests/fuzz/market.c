#include "harness.h"
#include "io/formats.h"

static void try_input(const char *path, const uint8_t *bytes, size_t size)
{
    (void)bytes, (void)size;
    SCOPED(value) matrix = {0};
    describe_market(path, &matrix);
    if (!failed()) load_market(path, &matrix);
}
