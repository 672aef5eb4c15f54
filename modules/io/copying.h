/* Copies whole groups from earlier files into a closed one, on one rank. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *file, *group;
    bool only_passes; /* of a loop that has been copied: those that it lacks, if there are any */
} group_copy;

/* A bound on what the copies take. */
int64_t bytes_to_copy(const group_copy *copies, int64_t count);

void copy_groups(const char *path, const group_copy *copies, int64_t count);
