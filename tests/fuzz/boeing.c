#include "io/boeing.h"
#include "harness.h"

static void try_input(const char *path, const uint8_t *bytes, size_t size)
{
    (void)bytes, (void)size;
    const input_file file = {path};
    SCOPED(value) matrix = {0};
    is_boeing(&file);
    describe_boeing(&file, &matrix);
    if (!failed()) load_boeing(&file, &matrix);
}
