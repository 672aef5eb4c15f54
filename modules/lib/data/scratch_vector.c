#include "data/scratch_vector.h"

#include "core/bytes.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void read_scratch(box_source *self, box part, void *to)
{
    const scratch_vector *from = (scratch_vector *)self;
    if (!read_fully(from->descriptor, part.start[0] - from->held.first, to, part.sizes[0]))
        fail(STEP_FAILED, "cannot read a scratch file: %s", strerror(errno));
}

static void close_scratch(box_source *self)
{
    close(((scratch_vector *)self)->descriptor);
    release(self);
}

scratch_vector *open_scratch_vector(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/draft-XXXXXX", folder);
    scratch_vector *made = allocate(1, sizeof *made);
    if (!made) return NULL;
    *made = (scratch_vector){{read_scratch, close_scratch}, mkstemp(path)};
    if (made->descriptor >= 0 && unlink(path) == 0) return made;
    fail(STEP_FAILED, "cannot write in %s: %s", folder, strerror(errno));
    release(made);
    return NULL;
}

void scratch_append(scratch_vector *to, const void *bytes, int64_t count)
{
    if (!failed() && !write_fully(to->descriptor, to->held.count, bytes, count))
        fail(STEP_FAILED, "cannot write a scratch file beside the output: %s", strerror(errno));
    to->held.count += count;
}
