/* The two passes over a file: one finds its variables' ranges, and one encodes their chunks. All
 * ranks' threads take pieces in turns, and rank 0 spools the results in order. */
#pragma once

#include "io/archive_plan.h"
#include "io/spool.h"

typedef struct {
    archive_source *file;
    archive_request asked;
    archive_needs needs;
    spool *done; /* on rank 0 */
    context *run;
} archive_job;

int archive_threads(const archive_needs *needs, int64_t memory_limit);

/* Collective. Goes on from what the spool holds, until the end, a failure or a stop. Returns the
 * offset in the spool of the first chunk. */
int64_t spool_chunks(const archive_job *job);
