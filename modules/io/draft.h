/* A hidden file beside the one that it is to become. Unless it is published, freeing it removes it.
 */
#pragma once

#include "io/paths.h"

#include <stdint.h>
#include <stdio.h>

typedef struct {
    path_text path, target;
    FILE *file; /* on rank 0 */
} draft;

/* These two are collective. The second puts it on the disk, and returns its bytes. */
void open_draft(draft *made, const char *path);
int64_t close_draft(draft *of);

void publish_draft(draft *of);
void draft_free(draft *of);
