#include "io/market.h"
#include "harness.h"

static void try_input(const char *path, const uint8_t *bytes, size_t size)
{
    (void)bytes, (void)size;
    const input_file file = {path};
    SCOPED(value) matrix = {0};
    describe_market(&file, &matrix);
    if (!failed()) load_market(&file, &matrix);
}
