/* The names of a job's files, all of which follow from its output's. */
#pragma once

#include "io/paths.h"
#include "plan.h"

/* Where a job keeps what --resume takes up. */
typedef struct {
    path_text partial, folder;
    path_text state;        /* of the step that was running */
    path_text failure_mark; /* there if the state's step has failed since */
    int parts;              /* files of finished steps: one more than the highest number */
} checkpoint_files;

typedef struct job_files {
    path_text given, output; /* the second is where any symbolic links lead */
    path_text xdmf, deck;
    checkpoint_files own;

    /* Version 0.1.0 took any extension off the output's name, and followed no link. Its folder is
     * empty here if it would be the same. */
    checkpoint_files former;
} job_files;

/* Collective, and writes nothing. Also checks that the job would overwrite none of its inputs. */
bool name_job_files(job_files *made, plan *job, const char *deck_path);

/* For rank 0. Refuses a file of a step's own that is one of the job's inputs or outputs. */
void check_written_file(const scope *top, const char *path);

path_text part_path(const checkpoint_files *of, int part);
